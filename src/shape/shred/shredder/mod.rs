//! Turns the events of a file into rows: one for each element that has a table, holding its simple children too.

mod file;
mod fork;

use std::sync::Arc;

use roaring::RoaringTreemap;

pub use self::file::{ForkedFile, Shredded};
use super::Outstanding;
use super::batches::Batches;
use super::binding::{Bindings, Link};
use super::content::stored_xml;
use super::observer::{Observer, name_of};
use super::store::Store;
use crate::error::Result;
use crate::problem::{Problems, Violation};
use crate::read::model::{Content, Model, Name, Type};
use crate::read::validate::{Frame, Standing, Validator};
use crate::read::xml::{Context, Handler, Keep, Kept, ReadOptions, Stop, Tag};
use crate::shape::account::Fate;
use crate::shape::feed::{OnUnknown, Settings};
use crate::shape::layout::Layout;
use crate::shape::map::Mapper;
use crate::shape::map::row::Record;
use crate::shape::plan::{FoldPlan, Plan};
use crate::shape::sink::{Rejected, Sink};
use crate::shape::xpath::Pattern;
use crate::value::{Converter, KEPT_BYTES};

/// All that says which rows a file gives.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub model: &'a Model,
    /// With an empty one, files are only validated.
    pub layout: &'a Layout,
    pub plan: Option<&'a Plan>,
    /// With one, the rows of the default main tables are sent in place of element rows. Their ids follow from their loads'.
    pub fold: Option<&'a FoldPlan>,
    pub settings: &'a Settings,
    pub options: &'a ReadOptions,
    pub converter: &'a Converter,
}

/// Where an open element goes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Placement {
    pub link: Link,
    /// It is wildcard or undeclared content, bound for the `_extra` of the nearest row.
    is_extra: bool,
    /// All that it holds is one value.
    pub is_opaque: bool,
    is_record: bool,
    /// The length of the nearest `_extra` when the element started.
    pub extra_mark: usize,
}

pub struct Shredder<'a> {
    pub(super) settings: &'a Settings,
    pub(super) options: &'a ReadOptions,
    pub(super) validator: Validator<'a>,
    pub(super) store: Store<'a>,
    pub(super) observer: Observer<'a>,
    blueprint: Blueprint<'a>,
    /// Only the first `depth` are in use.
    pub(super) frames: Vec<(Frame<'a>, Placement)>,
    pub(super) depth: usize,
    pub(super) seen_attributes: Vec<bool>,
    load_id: i64,
    first_id: Option<i64>,
    records: u64,
    set_aside: RoaringTreemap,
    /// The open record has outgrown what can be held back, so some of its rows are sent.
    is_record_sent: bool,
    problems_before_record: Problems,
    only_records: Option<Outstanding>,
    /// The archive member that has started, until its first row is noted, if the feed asks for members.
    new_member: Option<String>,
    /// What a fork notes of its piece.
    piece: Option<fork::Tops>,
}

impl<'a> Shredder<'a> {
    pub fn new(blueprint: Blueprint<'a>, sink: &'a mut dyn Sink) -> Result<Self> {
        let Blueprint { model, layout, plan, settings, options, converter, .. } = blueprint;
        let mapper = plan.map(|plan| Mapper::new(plan, layout, settings, converter, options.limits)).transpose()?;
        Ok(Self::of_parts(blueprint, Bindings::new(model, layout), mapper, sink))
    }

    fn of_parts(
        blueprint: Blueprint<'a>,
        bindings: Bindings<'a>,
        mapper: Option<Mapper<'a>>,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let Blueprint { model, layout, fold, settings, options, converter, .. } = blueprint;
        let mut batches = Batches::new(layout, settings.staging, sink);
        if let Some(fold) = fold {
            batches.fold_by(fold, layout);
        }
        Self {
            settings,
            options,
            validator: Validator::new(model, settings.validation_rules()),
            store: Store::new(bindings, batches, converter),
            observer: Observer::new(mapper),
            blueprint,
            frames: Vec::new(),
            depth: 0,
            seen_attributes: Vec::new(),
            load_id: 0,
            first_id: None,
            records: 0,
            set_aside: RoaringTreemap::new(),
            is_record_sent: false,
            problems_before_record: Problems::default(),
            only_records: None,
            new_member: None,
            piece: None,
        }
    }

    pub fn blueprint(&self) -> Blueprint<'a> {
        self.blueprint
    }

    /// Why a model has no place for a root.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        Validator::undeclared_root(model, name)
    }

    #[inline]
    fn target(&mut self, standing: Standing, is_record: bool) -> Placement {
        let frame = &self.frames[self.depth].0;
        let parent = self.depth.checked_sub(1).map(|parent| self.frames[parent].1).unwrap_or_default();
        let is_shredded = !parent.is_opaque && (parent.link.row.is_some() || parent.link.column.is_some());
        let mut link = match (standing, frame.typed, frame.declaration, parent.link.row) {
            (Standing::Root, Some((type_id, _)), Some(root), _) if self.settings.needs_layout() => {
                self.store.bindings.root(&root.name, type_id)
            }
            (Standing::Declared { child, .. }, Some((type_id, _)), _, Some(row)) if is_shredded => {
                self.store.bindings.child(row, child, type_id)
            }
            _ => Link::default(),
        };
        // A column beside a table holds the first occurrence, which must not outlive a rejected record.
        if matches!(standing, Standing::Declared { ordinal: 2.., .. }) || (is_record && link.row.is_some()) {
            link.column = None;
        }
        let is_linked = link.row.is_some() || link.column.is_some();
        let is_opaque = is_linked
            && frame.declaration.is_some_and(|element| self.validator.model.type_of(element.type_id).is_opaque);
        let extra_mark =
            self.store.rows[..self.store.depth].last().filter(|_| link.row.is_none()).map_or(0, |row| row.extra.len());
        Placement { link, is_extra: is_shredded && !is_linked, is_opaque, is_record, extra_mark }
    }

    /// A retry under the default plan stages its records alone, each under the parent that was loaded the first time.
    fn stages_records_only(&self) -> bool {
        self.only_records.is_some() && !self.settings.has_tables()
    }

    #[inline]
    fn earlier_parent(&self) -> Option<Option<i64>> {
        self.only_records.as_ref().filter(|_| self.stages_records_only())?.parent_of(self.records)
    }

    #[inline]
    fn open_row(&mut self, binding: usize, standing: Standing, tag: &Tag<'_>) -> Result<i64> {
        let is_record = self.frames[self.depth - 1].1.is_record;
        let earlier = if is_record { self.earlier_parent() } else { None };
        let ordinal = if let Standing::Declared { ordinal, .. } = standing { ordinal } else { 1 };
        let id = self.store.open(binding, earlier, self.load_id, ordinal, tag.position.line)?;
        self.first_id.get_or_insert(id);
        Ok(id)
    }

    /// At a root that the mapper has yet to see. `id` is that of its row.
    fn note_member(&mut self, id: Option<i64>) -> Result<()> {
        let first_row = self.observer.mapper.as_ref().map(Mapper::next_key).or(id);
        match self.new_member.take().zip(first_row).filter(|_| !self.validator.findings.is_fatal) {
            Some((name, first_row)) => self.store.batches.add_member(self.load_id, first_row, &name),
            None => Ok(()),
        }
    }

    fn open_record(&mut self) {
        self.records += 1;
        let is_passed_over = self.only_records.as_ref().is_some_and(|wanted| !wanted.contains(self.records));
        if is_passed_over {
            self.problems_before_record = std::mem::take(&mut self.validator.findings.problems);
        }
        if let Some((mapper, _)) = self.observer.active() {
            mapper.begin_record(is_passed_over);
        }
        (self.observer.record, self.observer.is_passing_over) = (Record::Within(self.records), is_passed_over);
        (self.validator.findings.record, self.is_record_sent) = (Some(Vec::new()), false);
    }

    /// Shows the element that starts to the mapper. Returns whether that may want its XML.
    #[inline]
    fn open_node(&mut self, tag: &Tag<'_>, of_type: Option<&Type>) -> Result<bool> {
        self.observer.has_given_up = self.validator.findings.is_fatal;
        let record = self.observer.record;
        let Some((mapper, _)) = self.observer.active() else { return Ok(false) };
        let capture = mapper.open(name_of(tag), tag.position.line, record, None)?;
        let may_have_children =
            || of_type.is_none_or(|own| own.content_model().is_some()) || self.settings.on_unknown == OnUnknown::Keep;
        Ok(capture.outer || (capture.inner && may_have_children()))
    }

    /// Sets the record that ends aside if it has a problem. `id` is that of its row.
    fn close_record(&mut self, id: Option<i64>, context: &Context, kept: Kept<'_>) -> Result<(), Violation> {
        let problems = self.validator.findings.record.take().unwrap_or_default();
        let is_wanted = !self.observer.is_passing_over;
        if !is_wanted {
            // An earlier load has it, whatever this one makes of it.
            self.validator.findings.problems = std::mem::take(&mut self.problems_before_record);
        }
        if problems.is_empty() && is_wanted {
            return Ok(());
        }
        let too_long = || {
            Violation::new("limit", "the record is too long to be set aside; the limit is that for one value")
                .hint("--max-value-mib raises the limit")
        };
        if self.is_record_sent {
            return Err(too_long());
        }
        if let Some(id) = id {
            self.store.batches.take_back(id);
        }
        if is_wanted && !self.validator.findings.is_fatal {
            let xml =
                stored_xml(kept, |xml| xml.outer, context, &self.options.limits).map_err(|_| too_long())?.into_owned();
            self.store.converter.capacity.check_row(xml.len())?;
            let parent_id = self.earlier_parent().unwrap_or_else(|| self.store.host_id());
            self.store.batches.reject(Rejected {
                load_id: self.load_id,
                ordinal: self.records,
                problems,
                xml: Some(xml),
                parent_id,
            });
            self.set_aside.insert(self.records);
        }
        Ok(())
    }
}

impl Handler for Shredder<'_> {
    fn document(&mut self, member: Option<&str>) {
        self.validator.findings.member = member.map(str::to_owned);
        self.observer.account.member = member.map(Arc::from);
        let member = member.filter(|_| self.settings.needs_members()).map(str::to_owned);
        match &mut self.store.batches.folder {
            Some(folder) => folder.member = member,
            None => self.new_member = member,
        }
    }

    fn envelope_value(&mut self, path: &str, line: u64) -> Result<(), Stop> {
        let (own, account) = (Pattern::of_path(path), &mut self.observer.account);
        let mut ignored = self.settings.ignored.iter().flat_map(|ignored| &ignored.patterns);
        let is_ignored = ignored.any(|pattern| pattern.may_enclose(&own));
        let fate = if is_ignored { Fate::Ignored } else { account.unmapped(path.into(), line) };
        Ok(account.add(fate, None)?)
    }

    #[inline]
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        if self.frames.len() == self.depth {
            self.frames.push(Default::default());
        }
        let is_top = self.is_at_top_of_piece();
        let (standing, declaration, process) = match is_top {
            true => self.admit_top(tag).ok_or(Stop::Enough)?,
            false => {
                self.validator.admit(self.frames[..self.depth].last_mut().map(|(frame, _)| frame), tag, &context.path)
            }
        };
        let is_unchecked = self.validator.model.is_unchecked;
        if standing == Standing::Root {
            let name = declaration.map_or_else(|| Name::new(tag.namespace, tag.local), |root| root.name.clone());
            if declaration.is_none() && !is_unchecked {
                return Err(Self::undeclared_root(self.validator.model, &name).at(tag.position, &context.path).into());
            }
            if let Some(table) = self.blueprint.layout.root(&name).filter(|_| !self.settings.needs_layout()) {
                self.store.batches.count_root(table);
            }
        }
        let may_be_record = standing != Standing::Other || is_unchecked;
        let is_record = may_be_record && self.settings.rejected_unit.as_ref() == Some(&context.path);
        if is_record {
            self.open_record();
        }
        self.validator.open(&mut self.frames[self.depth].0, declaration, process, tag, context);
        let target = self.target(standing, is_record);
        self.frames[self.depth].1 = target;
        let typed = self.frames[self.depth].0.typed;
        let of_type = typed.map(|(_, of_type)| of_type);
        self.depth += 1;
        let id = target.link.row.map(|binding| self.open_row(binding, standing, tag)).transpose()?;
        if standing == Standing::Root {
            self.note_member(id)?;
        }
        if is_top && self.fills_outer_row() {
            return Err(Stop::Enough);
        }
        let is_captured = self.open_node(tag, of_type)?;
        if of_type.is_some_and(|of_type| !of_type.attributes.is_empty()) || tag.has_attributes() {
            self.attributes(of_type, target.link, tag, context)?;
        }
        let is_mixed = target.link.row.is_some()
            && typed.is_some_and(|(_, of_type)| of_type.content_model().is_some_and(|content| content.mixed));
        let may_be_cut = self.settings.on_unknown == OnUnknown::Keep
            && typed.is_some_and(|(_, of_type)| matches!(of_type.content, Content::Simple(_)));
        Ok(if target.is_extra || target.is_opaque || is_record || is_mixed || may_be_cut || is_captured {
            Keep::Xml
        } else {
            Keep::Nothing
        })
    }

    #[inline(always)]
    fn text(&mut self, text: &str) {
        if let Some((frame, _)) = self.frames[..self.depth].last_mut() {
            frame.add_text(text);
            if let Some((mapper, _)) = self.observer.active()
                && !frame.typed.is_some_and(|(_, of_type)| matches!(of_type.content, Content::Simple(_)))
            {
                mapper.text(text);
            }
        }
    }

    #[inline]
    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        self.depth -= 1;
        self.observer.has_given_up = self.validator.findings.is_fatal;
        self.own_text(context, kept)?;
        let text = &mut self.frames[self.depth].0.text;
        if text.len() > KEPT_BYTES {
            *text = String::new();
        }
        let (position, target) = (self.frames[self.depth].0.position, self.frames[self.depth].1);
        let locate = |violation: Violation| violation.at(position, &context.path);
        if target.is_extra && !target.is_record {
            self.store.add_extra(&[&stored_xml(kept, |xml| xml.outer, context, &self.options.limits).map_err(locate)?]);
        }
        let rows = &self.store.rows[..self.store.depth];
        if rows.last().is_some_and(|row| row.extra.len() > self.options.limits.value_bytes()) {
            return Err(locate(self.options.limits.value_too_long()).into());
        }
        if rows.last().is_some_and(|row| row.values.bytes() > MAX_ROW_BYTES) {
            return Err(locate(Violation::new(
                "limit",
                "the values of one element are past the limit of 1 GiB in all",
            ))
            .into());
        }
        let is_wanted = !self.stages_records_only() || self.validator.findings.record.is_some();
        let id = target.link.row.map(|_| self.store.close(is_wanted, &mut self.validator.findings, &locate));
        let has_problems = || self.validator.findings.record.as_ref().is_some_and(|problems| !problems.is_empty());
        let is_set_aside = target.is_record && has_problems();
        if target.is_record {
            // A record with no row of its own cannot be taken out of its parent's.
            self.validator.findings.is_fatal |= is_set_aside && id.is_none() && target.link.column.is_some();
            self.close_record(id, context, kept)
                .unwrap_or_else(|violation| self.validator.findings.problem(locate(violation)));
        }
        if let Some(id) = id {
            self.store.release();
            if self.is_at_top_of_piece() {
                self.note_top_row(id);
            }
        }
        if let Some((mapper, account)) = self.observer.active() {
            mapper.close(is_set_aside, self.store.batches.sink, account)?;
        }
        if target.is_record {
            (self.observer.record, self.observer.is_passing_over) = (Record::Before(self.records + 1), false);
        }
        // A record's rows are held back until it has ended well.
        let in_record = self.validator.findings.record.is_some();
        self.is_record_sent |=
            in_record && self.store.batches.pending_bytes() > self.options.limits.value_bytes() + (32 << 20);
        if (id.is_some() || target.is_record) && (!in_record || self.is_record_sent) {
            self.store.batches.send_full()?;
        }
        Ok(())
    }
}

/// Keeps a row well within what its cells can address.
const MAX_ROW_BYTES: usize = 1 << 30;
