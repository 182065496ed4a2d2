//! Turns the events of a file into rows: one for each element that has a table, holding its simple children too.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::Outstanding;
use super::batches::Batches;
use super::binding::{Bindings, Link};
use super::content::stored_xml;
use super::folder::Folder;
use super::observer::{Observer, name_of};
use super::store::Store;
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Problems, Violation, Warnings};
use crate::read::input::Source;
use crate::read::model::{Content, Model, Name, Type};
use crate::read::validate::{Findings, Frame, Standing, Validator};
use crate::read::xml::{Context, Handler, Keep, Kept, ReadOptions, Stop, Tag};
use crate::shape::account::{Account, Fate, UnmappedPath, Values};
use crate::shape::feed::{OnUnknown, Settings, Unmapped};
use crate::shape::layout::{Layout, Tally};
use crate::shape::map::Mapper;
use crate::shape::map::row::Record;
use crate::shape::map::row::key_base;
use crate::shape::plan::FoldPlan;
use crate::shape::plan::Plan;
use crate::shape::sink::{Rejected, Sink};
use crate::shape::xpath::Pattern;
use crate::value::{Converter, KEPT_BYTES};

/// What came of one file.
pub struct Shredded {
    /// Of the content that was read; `None` if the file failed.
    pub hash: Option<blake3::Hash>,
    pub problems: Problems,
    pub warnings: Warnings,
    /// The ordinals of the records that are set aside.
    pub set_aside: RoaringTreemap,
    pub values: Values,
    pub account: Account,
    pub tally: Tally,
    /// The rows' ids lie in this range, along with those of other loads.
    pub ids: std::ops::Range<i64>,
    /// For each stream of a written plan, its rows that are not in a record that is set aside.
    pub mapped_rows: Vec<u64>,
}

/// All that says which rows a file gives.
pub struct Blueprint<'a> {
    pub model: &'a Model,
    /// With an empty one, files are only validated.
    pub layout: &'a Layout,
    pub plan: Option<&'a Plan>,
    pub settings: &'a Settings,
    pub options: &'a ReadOptions,
    pub converter: &'a Converter,
}

/// Where an open element goes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Target {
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
    layout: &'a Layout,
    plan: Option<&'a Plan>,
    /// Only the first `depth` are in use.
    pub(super) frames: Vec<(Frame<'a>, Target)>,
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
}

impl<'a> Shredder<'a> {
    pub fn new(blueprint: Blueprint<'a>, sink: &'a mut dyn Sink) -> Result<Self> {
        let Blueprint { model, layout, plan, settings, options, converter } = blueprint;
        Ok(Self {
            settings,
            options,
            validator: Validator::new(model, settings.validation_rules()),
            store: Store::new(Bindings::new(model, layout), Batches::new(layout, settings.staging, sink), converter),
            observer: Observer::new(
                plan.map(|plan| Mapper::new(plan, layout, settings, converter, options.limits)).transpose()?,
            ),
            layout,
            plan,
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
        })
    }

    /// Has it send the rows of the default main tables in place of element rows. Their ids follow from their loads'.
    pub fn fold_by(&mut self, plan: &'a FoldPlan) {
        self.store.batches.fold_by(plan, self.layout);
    }

    /// Why a model has no place for a root.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        Validator::undeclared_root(model, name)
    }

    /// Reads one file. Its last element rows may stay behind until [`Self::finish`].
    pub fn shred(&mut self, source: &Source, load_id: i64, only_records: Option<Outstanding>) -> Result<Shredded> {
        (self.load_id, self.only_records) = (load_id, only_records);
        (self.depth, self.store.depth, self.first_id, self.records) = (0, 0, None, 0);
        self.store.batches.sink.begin(load_id, self.plan)?;
        self.observer.begin(load_id)?;
        if self.store.batches.folder.is_some() {
            self.store.batches.ids = key_base(load_id) + 1..i64::MAX;
        }
        let read = source.read(self.options, self);
        let Findings { mut problems, warnings, is_fatal, .. } =
            std::mem::replace(&mut self.validator.findings, Findings::new(&self.validator.rules));
        let mut hash = match read {
            Ok(hash) => Some(hash).filter(|_| !is_fatal),
            Err(Stop::Problem(problem)) => {
                problems.push_last(*problem);
                None
            }
            Err(Stop::Failed(error)) => return Err(*error),
            Err(Stop::Enough) => return Err(Error::broken("the shredder has stopped in the middle of a file")),
        };
        let (mut account, set_aside) =
            (std::mem::take(&mut self.observer.account), std::mem::take(&mut self.set_aside));
        let values = if hash.is_some() { account.values(&set_aside)? } else { Values::refused(account.read()) };
        if self.settings.unmapped == Unmapped::Error && !values.unmapped_paths.is_empty() {
            values.unmapped_paths.iter().for_each(|path| problems.push(unmapped_problem(path)));
            hash = None;
        }
        let batches = &mut self.store.batches;
        let ids = self.first_id.unwrap_or(batches.ids.start)..batches.ids.start;
        let mut mapped_rows = Vec::new();
        if hash.is_some() {
            if let Some(mapper) = &mut self.observer.mapper {
                mapped_rows = mapper.finish(batches.sink)?;
            }
            batches.sink.commit(&mapped_rows)?;
        } else {
            batches.take_back(ids.start);
            batches.sink.abort()?;
        }
        batches.folder.iter_mut().try_for_each(Folder::finish)?;
        let tally = batches.take_tally();
        Ok(Shredded { hash, problems, warnings, set_aside, values, account, tally, ids, mapped_rows })
    }

    /// Sends the rows that have stayed behind.
    pub fn flush(&mut self) -> Result<()> {
        self.store.batches.send_all()
    }

    /// Sends the rows that are left, and returns the ids that were drawn but not used.
    pub fn finish(mut self) -> Result<std::ops::Range<i64>> {
        self.store.batches.send_all()?;
        Ok(self.store.batches.ids)
    }

    #[inline]
    fn target(&mut self, standing: Standing, is_record: bool) -> Target {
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
        Target { link, is_extra: is_shredded && !is_linked, is_opaque, is_record, extra_mark }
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
        let (standing, declaration, process) =
            self.validator.admit(self.frames[..self.depth].last_mut().map(|(frame, _)| frame), tag, &context.path);
        let is_unchecked = self.validator.model.is_unchecked;
        if standing == Standing::Root {
            let name = declaration.map_or_else(|| Name::new(tag.namespace, tag.local), |root| root.name.clone());
            if declaration.is_none() && !is_unchecked {
                return Err(Self::undeclared_root(self.validator.model, &name).at(tag.position, &context.path).into());
            }
            if let Some(table) = self.layout.root(&name).filter(|_| !self.settings.needs_layout()) {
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
        let is_captured = self.open_node(tag, of_type)?;
        if of_type.is_some_and(|of_type| !of_type.attributes.is_empty()) || tag.attributes().next().is_some() {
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

    #[inline]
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
        if id.is_some() {
            self.store.release();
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

fn unmapped_problem(UnmappedPath { path, count, line, member }: &UnmappedPath) -> Problem {
    let others = if *count > 1 { format!(", nor {} more with this path", count - 1) } else { String::new() };
    let violation = Violation::new("unmapped", format!("no table takes this value{others}"))
        .hint("map it, or accept it with ignore = [PATH] in the feed");
    Problem {
        member: member.as_deref().map(str::to_owned),
        ..violation.at(Position { line: *line, column: 0 }, &**path)
    }
}

/// Keeps a row well within what its cells can address.
const MAX_ROW_BYTES: usize = 1 << 30;
