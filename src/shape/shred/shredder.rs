//! Turns the events of a file into rows: one for each element that has a table, holding its simple children too.

use std::borrow::Cow;

use quick_xml::escape::partial_escape;

use super::Outstanding;
use super::batches::Batches;
use super::binding::{Binding, Bindings, Link};
use super::store::Store;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::problem::{Problems, Violation, Warnings};
use crate::read::model::{Content, Model, Name, Type};
use crate::read::validate::{Findings, Frame, Standing, Validator};
use crate::read::xml::{
    self, Attribute, Context, Fragment, Handler, Keep, Kept, ReadOptions, Source, Stop, Tag, lexical,
};
use crate::shape::feed::{OnUnknown, Settings};
use crate::shape::layout::{Layout, Tally};
use crate::shape::map::{Mapped, Mapper};
use crate::shape::plan::Plan;
use crate::shape::sink::{Rejected, Sink};
use crate::value::{ColumnType, Converter, KEPT_BYTES};

/// What came of one file.
#[derive(Debug, Default)]
pub struct Shredded {
    /// Of the content that was read; `None` if the file failed.
    pub hash: Option<blake3::Hash>,
    pub problems: Problems,
    pub warnings: Warnings,
    pub rejected_records: u64,
    pub tally: Tally,
    /// The rows' ids lie in this range, along with those of other loads.
    pub ids: std::ops::Range<i64>,
    /// Under a written plan.
    pub mapped: Option<Mapped>,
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
struct Target {
    link: Link,
    /// It is wildcard or undeclared content, bound for the `_extra` of the nearest row.
    is_extra: bool,
    /// All that it holds is one value.
    is_opaque: bool,
    is_record: bool,
    /// The length of the nearest `_extra` when the element started.
    extra_mark: usize,
}

pub struct Shredder<'a> {
    settings: &'a Settings,
    options: &'a ReadOptions,
    validator: Validator<'a>,
    store: Store<'a>,
    plan: Option<&'a Plan>,
    mapper: Option<Mapper<'a>>,
    /// Only the first `depth` are in use.
    frames: Vec<(Frame<'a>, Target)>,
    depth: usize,
    seen_attributes: Vec<bool>,
    load_id: i64,
    first_id: Option<i64>,
    records: u64,
    rejected_records: u64,
    /// The open record has outgrown what can be held back, so some of its rows are sent.
    is_record_sent: bool,
    problems_before_record: Problems,
    only_records: Option<Outstanding>,
    /// The open record is one that a retry passes over.
    is_passing_over: bool,
}

impl<'a> Shredder<'a> {
    pub fn new(blueprint: Blueprint<'a>, sink: &'a mut dyn Sink) -> Result<Self> {
        let Blueprint { model, layout, plan, settings, options, converter } = blueprint;
        Ok(Self {
            settings,
            options,
            validator: Validator::new(model, settings.validation_rules()),
            store: Store::new(Bindings::new(model, layout), Batches::new(layout, settings.staging, sink), converter),
            plan,
            mapper: plan.map(|plan| Mapper::new(plan, layout, converter)).transpose()?,
            frames: Vec::new(),
            depth: 0,
            seen_attributes: Vec::new(),
            load_id: 0,
            first_id: None,
            records: 0,
            rejected_records: 0,
            is_record_sent: false,
            problems_before_record: Problems::default(),
            only_records: None,
            is_passing_over: false,
        })
    }

    /// Why a model has no place for a root.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        Validator::undeclared_root(model, name)
    }

    /// Reads one file. Its last element rows may stay behind until [`Self::finish`].
    pub fn shred(&mut self, source: &Source, load_id: i64, only_records: Option<Outstanding>) -> Result<Shredded> {
        (self.load_id, self.only_records, self.is_passing_over) = (load_id, only_records, false);
        (self.depth, self.store.depth, self.first_id, self.records, self.rejected_records) = (0, 0, None, 0, 0);
        self.store.batches.sink.begin(load_id, self.plan)?;
        if let Some(mapper) = &mut self.mapper {
            mapper.begin(load_id)?;
        }
        let read = source.read(self.options, self);
        let Findings { mut problems, warnings, is_fatal, .. } =
            std::mem::replace(&mut self.validator.findings, Findings::new(&self.validator.rules));
        let hash = match read {
            Ok(hash) => Some(hash).filter(|_| !is_fatal),
            Err(Stop::Problem(problem)) => {
                problems.push_last(*problem);
                None
            }
            Err(Stop::Failed(error)) => return Err(*error),
            Err(Stop::Enough) => return Err(Error::broken("the shredder has stopped in the middle of a file")),
        };
        let batches = &mut self.store.batches;
        let ids = self.first_id.unwrap_or(batches.ids.start)..batches.ids.start;
        let mut mapped = None;
        if hash.is_some() {
            mapped = self.mapper.as_mut().map(|mapper| mapper.finish(batches.sink)).transpose()?;
            batches.sink.commit(mapped.as_ref().map_or(&[], |mapped| &mapped.rows))?;
        } else {
            batches.take_back(ids.start);
            batches.sink.abort()?;
        }
        let (rejected_records, tally) = (self.rejected_records, batches.take_tally());
        Ok(Shredded { hash, problems, warnings, rejected_records, tally, ids, mapped })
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
            (Standing::Root, Some((type_id, _)), Some(root), _) => self.store.bindings.root(&root.name, type_id),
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
    fn open_row(&mut self, binding: usize, standing: Standing, tag: &Tag<'_>) -> Result<()> {
        let is_record = self.frames[self.depth - 1].1.is_record;
        let earlier = if is_record { self.earlier_parent() } else { None };
        let ordinal = if let Standing::Declared { ordinal, .. } = standing { ordinal } else { 1 };
        let id = self.store.open(binding, earlier, self.load_id, ordinal, tag.position.line)?;
        self.first_id.get_or_insert(id);
        let is_mapped = self.is_mapped();
        let Some(mapper) = self.mapper.as_mut().filter(|_| is_mapped) else { return Ok(()) };
        if is_record {
            mapper.begin_record();
        }
        mapper.open(&self.store.rows[self.store.depth - 1], self.records)
    }

    /// Whether the open element is of any use to a mapper.
    #[inline]
    fn is_mapped(&self) -> bool {
        !self.is_passing_over && !self.validator.findings.is_fatal
    }

    /// Hands the row that has just been closed to the mapper, and frees it.
    #[inline]
    fn map_row(&mut self, is_set_aside: bool) -> Result<()> {
        let is_mapped = self.is_mapped();
        if let Some(mapper) = self.mapper.as_mut().filter(|_| is_mapped) {
            mapper.close(&self.store.rows[..=self.store.depth], is_set_aside, self.store.batches.sink)?;
        }
        self.store.release();
        Ok(())
    }

    #[inline]
    fn attributes(&mut self, of_type: &Type, link: Link, tag: &Tag<'_>, context: &Context) {
        let store = &mut self.store;
        let mut extra = self.validator.attributes(
            of_type,
            tag,
            context,
            &mut self.seen_attributes,
            &mut |validator, index, text, locate| {
                store.put(link, |binding| binding.attributes[index], text, &mut validator.findings, locate)
            },
        );
        if link.row.is_none() && link.column.is_none() {
            return;
        }
        if let Some(named) =
            tag.attributes().find(|attribute| attribute.local == "type" && Attribute::is_for_validators(attribute))
        {
            let local = lexical::trim(named.value).rsplit(':').next().unwrap_or_default();
            let locate = |violation: Violation| violation.at(tag.position, &context.path);
            if !store.put(link, |binding| binding.type_name, local, &mut self.validator.findings, &locate) {
                extra.push(named);
            }
        }
        if !extra.is_empty() {
            let attributes = xml::attributes_element(&extra, &context.namespaces);
            match link.row {
                Some(_) => store.add_extra(&[&attributes]),
                None => store.add_extra(&["<", tag.local, ">", &attributes, "</", tag.local, ">"]),
            }
        }
    }

    /// Validates and stores the text of the element that ends.
    #[inline]
    fn own_text(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        let (frame, target) = &mut self.frames[self.depth];
        let simple = self.validator.close(frame, &context.path);
        let (frame, link) = (&*frame, target.link);
        let locate = |violation: Violation| violation.at(frame.position, &context.path);
        let has_text = || !lexical::is_blank(&frame.text);
        let is_linked = link.row.is_some() || link.column.is_some();
        let holds_elements = frame.typed.is_some_and(|(_, of_type)| of_type.content_model().is_some());
        let limits = &self.options.limits;
        // A space between two elements on one line is text; the white space that indents them is not.
        let is_spaced = || !self.validator.model.is_inferred && !frame.text.is_empty() && !frame.text.contains('\n');
        let text = match simple {
            _ if frame.has_children
                && is_linked
                && (target.is_opaque || (holds_elements && simple.is_some() && (has_text() || is_spaced()))) =>
            {
                Some(stored_xml(kept, |xml| xml.inner, context, limits).map_err(locate)?)
            }
            Some(_) if frame.has_children && (holds_elements || frame.text_runs == 0) => None,
            // Undeclared elements cut the text into pieces, and those together are not a value that the file has.
            Some(_) if frame.text_runs > 1 => {
                if let (Some(row), Kept::Xml(_) | Kept::TooLong) =
                    (self.store.rows[..self.store.depth].last_mut().filter(|_| is_linked), kept)
                {
                    row.extra.truncate(target.extra_mark);
                    row.extra += &stored_xml(kept, |xml| xml.outer, context, limits).map_err(locate)?;
                }
                None
            }
            Some(simple) => {
                let preset = frame.declaration.and_then(|element| element.preset.as_ref());
                let raw = preset.filter(|_| frame.text.is_empty()).map_or(frame.text.as_str(), |preset| &preset.text);
                self.validator.value(raw, simple, preset, context, &locate)
            }
            None if is_linked => {
                if has_text() {
                    self.store.add_extra(&[&partial_escape(&frame.text)]);
                }
                let is_present = !frame.is_nil && !frame.has_children && !self.settings.empty_as_null;
                let as_text = |binding: &Binding| {
                    binding.text.filter(|&(_, column_type)| is_present && column_type == ColumnType::Text)
                };
                self.store.put(link, as_text, "", &mut self.validator.findings, &locate);
                None
            }
            None => None,
        };
        if let Some(text) = text
            && !self.store.put(link, |binding| binding.text, &text, &mut self.validator.findings, &locate)
            && is_linked
        {
            self.store.add_extra(&[&partial_escape(text)]);
        }
        Ok(())
    }

    /// Sets the record that ends aside if it has a problem. `id` is that of its row.
    fn close_record(&mut self, id: Option<i64>, context: &Context, kept: Kept<'_>) -> Result<(), Violation> {
        let problems = self.validator.findings.record.take().unwrap_or_default();
        let is_wanted = !self.is_passing_over;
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
            self.rejected_records += 1;
        }
        Ok(())
    }
}

impl Handler for Shredder<'_> {
    fn document(&mut self, member: Option<&str>) {
        self.validator.findings.member = member.map(str::to_owned);
    }

    #[inline]
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        if self.frames.len() == self.depth {
            self.frames.push(Default::default());
        }
        let (ancestors, rest) = self.frames.split_at_mut(self.depth);
        let (standing, declaration, process) =
            self.validator.admit(ancestors.last_mut().map(|(frame, _)| frame), tag, &context.path);
        if standing == Standing::Root && declaration.is_none() {
            return Err(Self::undeclared_root(self.validator.model, &Name::new(tag.namespace, tag.local))
                .at(tag.position, &context.path)
                .into());
        }
        let is_record = standing != Standing::Other && self.settings.rejected_unit.as_ref() == Some(&context.path);
        if is_record {
            self.records += 1;
            self.is_passing_over = self.only_records.as_ref().is_some_and(|wanted| !wanted.contains(self.records));
            if self.is_passing_over {
                self.problems_before_record = std::mem::take(&mut self.validator.findings.problems);
            }
            (self.validator.findings.record, self.is_record_sent) = (Some(Vec::new()), false);
        }
        self.validator.open(&mut rest[0].0, declaration, process, tag, context);
        let target = self.target(standing, is_record);
        self.frames[self.depth].1 = target;
        let typed = self.frames[self.depth].0.typed;
        self.depth += 1;
        if let Some(binding) = target.link.row {
            self.open_row(binding, standing, tag)?;
        }
        if let Some((_, of_type)) =
            typed.filter(|(_, of_type)| !of_type.attributes.is_empty() || tag.attributes().next().is_some())
        {
            self.attributes(of_type, target.link, tag, context);
        }
        let is_mixed = target.link.row.is_some()
            && typed.is_some_and(|(_, of_type)| of_type.content_model().is_some_and(|content| content.mixed));
        let may_be_cut = self.settings.on_unknown == OnUnknown::Keep
            && typed.is_some_and(|(_, of_type)| matches!(of_type.content, Content::Simple(_)));
        Ok(if target.is_extra || target.is_opaque || is_record || is_mixed || may_be_cut {
            Keep::Xml
        } else {
            Keep::Nothing
        })
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if let Some((frame, _)) = self.frames[..self.depth].last_mut() {
            frame.add_text(text);
        }
    }

    #[inline]
    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        self.depth -= 1;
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
            self.map_row(is_set_aside)?;
        }
        self.is_passing_over &= !target.is_record;
        // A record's rows are held back until it has ended well.
        let in_record = self.validator.findings.record.is_some();
        self.is_record_sent |=
            in_record && self.store.batches.pending_bytes() > self.options.limits.value_bytes() + (32 << 20);
        if id.is_some() && (!in_record || self.is_record_sent) {
            self.store.batches.send_full()?;
        }
        Ok(())
    }
}

/// A part of an element's XML, made readable on its own.
fn stored_xml<'k>(
    kept: Kept<'k>,
    part: fn(Fragment<'k>) -> &'k str,
    context: &Context,
    limits: &Limits,
) -> Result<Cow<'k, str>, Violation> {
    let Kept::Xml(xml) = kept else { return Err(limits.value_too_long()) };
    xml::standalone(part(xml), &context.namespaces, limits.value_bytes()).ok_or_else(|| limits.value_too_long())
}

/// Keeps a row well within what its cells can address.
const MAX_ROW_BYTES: usize = 1 << 30;
