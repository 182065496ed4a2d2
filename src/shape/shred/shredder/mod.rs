//! Turns the events of a file into rows: one for each element that has a table, holding its simple children too.

mod file;
mod fork;
mod leaf;
mod passes;
mod sites;

use std::sync::Arc;

use roaring::RoaringTreemap;

pub use self::file::{ForkedFile, ShredResult};
use self::sites::{ParentKind, Site};
use super::RetryRecords;
use super::batches::Batches;
use super::binding::{BindingPair, Bindings};
use super::content::stored_xml;
use super::observer::{NodeObserver, name_of};
use super::store::RowStore;
use crate::error::Result;
use crate::problem::{Problem, Problems, Violation};
use crate::read::model::{Content, Model, Name, Type};
use crate::read::validate::{ElementFrame, ElementRole, Validator};
use crate::read::xml::{Context, ElementPath, Handler, Keep, Kept, Leaf, PathMemo, ReadOptions, Stop, Tag};
use crate::read::xsd::InlineModels;
use crate::shape::account::ValueStatus;
use crate::shape::feed::{OnUnknown, Settings};
use crate::shape::layout::Layout;
use crate::shape::map::Mapper;
use crate::shape::map::row::Record;
use crate::shape::plan::{FoldPlan, Plan};
use crate::shape::sink::{RejectedRecord, Sink};
use crate::shape::xpath::PathPattern;
use crate::value::{Converter, MAX_RETAINED_BYTES};

/// Everything that determines which rows a file yields.
#[derive(Clone, Copy)]
pub struct ShredConfig<'a> {
    pub model: &'a Model,
    /// If set, each file is read by the model of its inline XSD instead.
    pub inline_models: Option<&'a InlineModels>,
    /// With an empty layout, files are only validated.
    pub layout: &'a Layout,
    pub plan: Option<&'a Plan>,
    /// If set, the rows of the default main tables are sent instead of element rows, with ids derived from the load id.
    pub fold: Option<&'a FoldPlan>,
    /// Element rows are sent, folded or not. Otherwise they are only checked and counted.
    pub sends_rows: bool,
    pub settings: &'a Settings,
    pub options: &'a ReadOptions,
    pub converter: &'a Converter,
}

/// Where an open element's values are stored.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ElementTarget {
    pub link: BindingPair,
    /// The element is wildcard or undeclared content, which belongs in the `_extra` of the nearest row.
    is_extra: bool,
    /// The element's whole content is one value.
    pub is_opaque: bool,
    /// The depth of the running text that the element is or is part of, if some elements within that text get rows.
    prose: Option<usize>,
    is_record: bool,
    /// The element may be a row with a key, which its problems are to be given.
    is_keyed_row: bool,
    keeps_xml: bool,
    as_parent: ParentKind,
    /// The length of the nearest `_extra` when the element started.
    pub extra_mark: usize,
}

pub struct Shredder<'a> {
    pub(super) settings: &'a Settings,
    pub(super) options: &'a ReadOptions,
    pub(super) validator: Validator<'a>,
    pub(super) store: RowStore<'a>,
    pub(super) observer: NodeObserver<'a>,
    config: ShredConfig<'a>,
    /// Only the first `depth` are in use.
    pub(super) frames: Vec<(ElementFrame<'a>, ElementTarget)>,
    pub(super) depth: usize,
    pub(super) seen_attributes: Vec<bool>,
    /// The reader borrows these while it reads a document.
    known_paths: ElementPath,
    sites: PathMemo<Site<'a>>,
    load_id: i64,
    first_id: Option<i64>,
    records: u64,
    rejected: RoaringTreemap,
    /// The open record is too large to buffer, so some of its rows have been sent.
    is_record_sent: bool,
    problems_before_record: Problems,
    only_records: Option<RetryRecords>,
    /// The current archive member until its first row is recorded, if the feed asks for members.
    new_member: Option<String>,
    /// The name of the current file within its archive, if each member is a load.
    file_member: Option<String>,
    /// Problems get the keys of their rows, so mapping goes on after the file has failed.
    notes_row_keys: bool,
    /// Set only in a fork that reads a piece.
    piece: Option<fork::TopElements>,
}

impl<'a> Shredder<'a> {
    pub fn new(config: ShredConfig<'a>, sink: &'a mut dyn Sink) -> Result<Self> {
        let ShredConfig { model, layout, plan, settings, options, converter, .. } = config;
        let mapper = plan.map(|plan| Mapper::new(plan, layout, settings, converter, options.limits)).transpose()?;
        Ok(Self::from_parts(config, Bindings::new(model, layout), mapper, sink))
    }

    fn from_parts(
        config: ShredConfig<'a>,
        bindings: Bindings<'a>,
        mapper: Option<Mapper<'a>>,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let ShredConfig { model, layout, fold, sends_rows, settings, options, converter, .. } = config;
        let mut batches = Batches::new(layout, sends_rows, sink);
        if let Some(fold) = fold {
            batches.fold_by(fold, layout);
        }
        Self {
            settings,
            options,
            validator: Validator::new(model, settings.validation_rules()),
            store: RowStore::new(bindings, batches, converter, &settings.null_values),
            observer: NodeObserver::new(mapper),
            config,
            frames: Vec::new(),
            depth: 0,
            seen_attributes: Vec::new(),
            known_paths: ElementPath::default(),
            sites: PathMemo::default(),
            load_id: 0,
            first_id: None,
            records: 0,
            rejected: RoaringTreemap::new(),
            is_record_sent: false,
            problems_before_record: Problems::default(),
            only_records: None,
            new_member: None,
            file_member: None,
            notes_row_keys: false,
            piece: None,
        }
    }

    pub fn config(&self) -> ShredConfig<'a> {
        self.config
    }

    /// The violation for a root element that the model does not declare.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        Validator::undeclared_root(model, name)
    }

    /// Whether the file has failed, so that mapping can stop.
    #[inline]
    fn has_failed(&self) -> bool {
        self.validator.findings.is_fatal && !self.notes_row_keys
    }

    /// The depth of the open element whose type declares a tag: the parent, or the running text around the parent.
    #[inline]
    fn declaring_depth(&self, tag: &Tag<'_>) -> Option<usize> {
        let parent = self.depth.checked_sub(1)?;
        let declares =
            |&depth: &usize| self.frames[depth].0.child_named(tag, self.settings.ignore_namespaces).is_some();
        Some(self.frames[parent].1.prose.filter(declares).unwrap_or(parent))
    }

    fn target(&mut self, parent: Option<usize>, standing: ElementRole, is_record: bool) -> ElementTarget {
        let frame = &self.frames[self.depth].0;
        let parent = parent.map(|parent| self.frames[parent].1).unwrap_or_default();
        let is_shredded = !parent.is_opaque && parent.link.is_bound();
        let mut link = match (standing, frame.typed, frame.declaration, parent.link.row) {
            (ElementRole::Root, Some((type_id, _)), Some(root), _) if self.settings.needs_layout() => {
                self.store.bindings.root(&root.name, type_id)
            }
            (ElementRole::Declared { child, .. }, Some((type_id, _)), _, Some(row))
                if is_shredded || parent.prose.is_some() =>
            {
                self.store.bindings.child(row, child, type_id)
            }
            _ => BindingPair::default(),
        };
        // An element with both a column and a table has its first occurrence in the column, which must not outlive a
        // rejected record.
        if matches!(standing, ElementRole::Declared { ordinal: 2.., .. }) || (is_record && link.row.is_some()) {
            link.column = None;
        }
        let is_bound = link.is_bound();
        let declared = frame.declaration.map(|element| self.validator.model.type_of(element.type_id));
        let is_opaque = is_bound && declared.is_some_and(|declared| declared.is_opaque);
        let prose = match declared {
            Some(declared) => (is_opaque && !declared.children().is_empty()).then_some(self.depth),
            None => parent.prose,
        };
        let is_extra = is_shredded && !is_bound;
        let content = frame.typed.map(|(_, of_type)| &of_type.content);
        let is_mixed = link.row.is_some() && matches!(content, Some(Content::Elements(children)) if children.mixed);
        let may_be_split = self.settings.on_unknown == OnUnknown::Keep && matches!(content, Some(Content::Simple(_)));
        let keeps_xml = is_extra || is_opaque || is_record || is_mixed || may_be_split;
        let target =
            ElementTarget { link, is_extra, is_opaque, prose, is_record, keeps_xml, ..ElementTarget::default() };
        ElementTarget { as_parent: ParentKind::of(frame, &target), ..target }
    }

    /// Finds an element's declaration, type and target, and sets up its frame. Returns its position among the siblings
    /// of its name.
    #[inline(never)]
    fn open_frame(&mut self, tag: &Tag<'_>, context: &Context) -> Result<u32, Stop> {
        let parent = self.declaring_depth(tag);
        let (standing, declaration, process) = match self.is_at_top_of_piece() {
            true => self.admit_top(tag).ok_or(Stop::SkipRest)?,
            false => self.validator.admit(parent.map(|parent| &mut self.frames[parent].0), tag, &context.path),
        };
        let is_unchecked = self.validator.model.is_unchecked;
        if standing == ElementRole::Root {
            let name = declaration.map_or_else(|| Name::new(tag.namespace, tag.local), |root| root.name.clone());
            if declaration.is_none() && !is_unchecked {
                return Err(Self::undeclared_root(self.validator.model, &name).at(tag.position, &context.path).into());
            }
            if !self.settings.needs_layout()
                && let Some(table) = self.config.layout.root(&name)
            {
                self.store.batches.count_root(table);
            }
        }
        let may_be_record =
            (standing != ElementRole::Other || is_unchecked) && !self.validator.findings.is_for_keys_only;
        let is_record = may_be_record && self.settings.reject_record_paths.iter().any(|path| context.path.is(path));
        if is_record {
            self.open_record();
        }
        self.validator.open(&mut self.frames[self.depth].0, declaration, process, tag, context);
        self.frames[self.depth].1 = self.target(parent, standing, is_record);
        self.record_site(standing, tag, context);
        Ok(if let ElementRole::Declared { ordinal, .. } = standing { ordinal } else { 1 })
    }

    /// A retry under the default plan stages only its records, each under the parent that was loaded the first time.
    fn stages_records_only(&self) -> bool {
        self.only_records.is_some() && !self.settings.has_tables()
    }

    #[inline]
    fn earlier_parent(&self) -> Option<Option<i64>> {
        if self.stages_records_only() { self.only_records.as_ref()?.parent_of(self.records) } else { None }
    }

    #[inline]
    fn open_row(&mut self, binding: usize, ordinal: u32, tag: &Tag<'_>) -> Result<i64> {
        let is_record = self.frames[self.depth - 1].1.is_record;
        let earlier = if is_record { self.earlier_parent() } else { None };
        let id = self.store.open(binding, earlier, self.load_id, ordinal, tag.position.line)?;
        self.first_id.get_or_insert(id);
        Ok(id)
    }

    /// Call at a root element, before the mapper receives it. `id` is the id of the root's row.
    fn note_member(&mut self, id: Option<i64>) -> Result<()> {
        let first_row = self.observer.mapper.as_ref().map(Mapper::next_key).or(id);
        match self.new_member.take().zip(first_row) {
            Some((name, first_row)) if !self.validator.findings.is_fatal => {
                self.store.batches.add_member(self.load_id, first_row, &name)
            }
            _ => Ok(()),
        }
    }

    fn open_record(&mut self) {
        self.records += 1;
        let is_skipped = self.only_records.as_ref().is_some_and(|wanted| !wanted.contains(self.records));
        if is_skipped {
            self.problems_before_record = std::mem::take(&mut self.validator.findings.problems);
        }
        if let Some((mapper, _)) = self.observer.active() {
            mapper.begin_record(is_skipped);
        }
        self.observer.record = Record::Within(self.records);
        self.observer.is_skipping = is_skipped;
        self.validator.findings.record = Some(Vec::new());
        self.is_record_sent = false;
    }

    /// Passes a start tag to the mapper. Returns whether the mapper may need the element's XML.
    #[inline]
    fn open_node(&mut self, tag: &Tag<'_>, of_type: Option<&Type>, context: &Context) -> Result<bool> {
        self.observer.has_failed = self.has_failed();
        let record = self.observer.record;
        let Some((mapper, _)) = self.observer.active() else { return Ok(false) };
        let capture = mapper.open(name_of(tag), context.path.known(), tag.position.line, record)?;
        if self.notes_row_keys && mapper.may_be_keyed_row() {
            self.frames[self.depth - 1].1.is_keyed_row = true;
            self.validator.findings.open_row();
        }
        let may_have_children = || {
            of_type.is_none_or(|of_type| of_type.content_model().is_some())
                || self.settings.on_unknown == OnUnknown::Keep
        };
        Ok(capture.outer || (capture.inner && may_have_children()))
    }

    /// Ends a record, and rejects it if it has a problem. `id` is the id of the record's row.
    fn close_record(&mut self, id: Option<i64>, context: &Context, kept: Kept<'_>) -> Result<(), Violation> {
        let problems = self.validator.findings.record.take().unwrap_or_default();
        let is_wanted = !self.observer.is_skipping;
        if !is_wanted {
            // An earlier load has loaded this record, so its problems do not count now.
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
            self.store.batches.discard_from(id);
        }
        if is_wanted && !self.validator.findings.is_fatal {
            let xml =
                stored_xml(kept, |xml| xml.outer, context, &self.options.limits).map_err(|_| too_long())?.into_owned();
            self.store.converter.capacity.check_row(xml.len())?;
            let parent_id = self.earlier_parent().unwrap_or_else(|| self.store.host_id());
            let record =
                RejectedRecord { load_id: self.load_id, ordinal: self.records, problems, xml: Some(xml), parent_id };
            self.store.batches.reject(record);
            self.rejected.insert(self.records);
        }
        Ok(())
    }
}

impl Handler for Shredder<'_> {
    fn known_paths(&mut self) -> Option<&mut ElementPath> {
        Some(&mut self.known_paths)
    }

    fn document(&mut self, member: Option<&str>) {
        self.validator.findings.member = member.map(str::to_owned);
        self.observer.account.member = member.map(Arc::from);
        let member = member.or(self.file_member.as_deref());
        let member = if self.settings.needs_members() { member.map(str::to_owned) } else { None };
        match &mut self.store.batches.folder {
            Some(folder) => folder.member = member,
            None => self.new_member = member,
        }
    }

    fn envelope_value(&mut self, path: &str, line: u64) -> Result<(), Stop> {
        let value_path = PathPattern::of_path(path);
        let account = &mut self.observer.account;
        let mut ignored = self.settings.ignored.iter().flat_map(|ignored| &ignored.patterns);
        let is_ignored = ignored.any(|pattern| pattern.may_enclose(&value_path));
        let fate = if is_ignored { ValueStatus::Ignored } else { account.unmapped(path.into(), line) };
        Ok(account.add(fate, None)?)
    }

    fn recoverable_problem(&mut self, problem: Problem) {
        self.validator.findings.problem(problem);
    }

    #[inline]
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        if self.frames.len() == self.depth {
            self.frames.push(Default::default());
        }
        let is_top = self.is_at_top_of_piece();
        let ordinal = match self.open_at_site(tag, context) {
            Some(ordinal) => {
                if self.frames[self.depth].1.is_record {
                    self.open_record();
                }
                ordinal
            }
            None => self.open_frame(tag, context)?,
        };
        let (frame, target) = &mut self.frames[self.depth];
        let of_type = frame.typed.map(|(_, of_type)| of_type);
        let ElementTarget { link, keeps_xml, .. } = *target;
        if link.column.is_some() && link.row.is_none() {
            target.extra_mark = self.store.innermost().map_or(0, |row| row.extra.len());
        }
        self.depth += 1;
        let id = link.row.map(|binding| self.open_row(binding, ordinal, tag)).transpose()?;
        if self.depth == 1 {
            self.note_member(id)?;
        }
        if is_top && self.fills_outer_row() {
            return Err(Stop::SkipRest);
        }
        let is_captured = self.observer.mapper.is_some() && self.open_node(tag, of_type, context)?;
        if of_type.is_some_and(|of_type| !of_type.attributes.is_empty()) || tag.has_attributes() {
            self.attributes(of_type, link, tag, context)?;
        }
        Ok(if keeps_xml || is_captured { Keep::Xml } else { Keep::Nothing })
    }

    #[inline(always)]
    fn text(&mut self, text: &str) {
        if let Some((frame, _)) = self.frames[..self.depth].last_mut() {
            frame.add_text(text);
            self.observer.text(frame, text);
        }
    }

    #[inline(always)]
    fn blank(&mut self, text: &str) {
        if let Some((frame, _)) = self.frames[..self.depth].last_mut() {
            frame.add_blank(text);
            self.observer.text(frame, text);
        }
    }

    #[inline]
    fn leaf(&mut self, leaf: &Leaf<'_>, context: &Context) -> Result<bool, Stop> {
        self.take_leaf(leaf, context)
    }

    #[inline]
    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        self.depth -= 1;
        self.observer.has_failed = self.has_failed();
        self.store_text(context, kept)?;
        let text = &mut self.frames[self.depth].0.text;
        if text.len() > MAX_RETAINED_BYTES {
            *text = String::new();
        }
        let position = self.frames[self.depth].0.position;
        let target = self.frames[self.depth].1;
        let locate = |violation: Violation| violation.at(position, &context.path);
        if target.is_extra && !target.is_record {
            self.store.add_extra(&[&stored_xml(kept, |xml| xml.outer, context, &self.options.limits).map_err(locate)?]);
        }
        self.store.check_row_size().map_err(locate)?;
        if self.store.innermost().is_some_and(|row| row.extra.len() > self.options.limits.value_bytes()) {
            return Err(locate(self.options.limits.value_too_long()).into());
        }
        let is_wanted = !self.stages_records_only() || self.validator.findings.record.is_some();
        let id = target.link.row.map(|_| self.store.close(is_wanted, &mut self.validator.findings, &locate));
        let has_problems = || self.validator.findings.record.as_ref().is_some_and(|problems| !problems.is_empty());
        let is_rejected = target.is_record && has_problems();
        if target.is_record {
            // A record with no row of its own cannot be removed from its parent's row.
            self.validator.findings.is_fatal |= is_rejected && id.is_none() && target.link.column.is_some();
            self.close_record(id, context, kept)
                .unwrap_or_else(|violation| self.validator.findings.problem(locate(violation)));
        }
        if let Some(id) = id.filter(|_| self.is_at_top_of_piece()) {
            self.note_top_row(id);
        }
        if let Some((mapper, account)) = self.observer.active() {
            if target.is_keyed_row {
                let is_key_needed = self.validator.findings.has_problem_in_row();
                let key = mapper.close_row(is_rejected, is_key_needed, self.store.batches.sink, account)?;
                self.validator.findings.close_row(key);
            } else {
                mapper.close(is_rejected, self.store.batches.sink, account)?;
            }
        }
        if target.is_record {
            self.observer.record = Record::Before(self.records + 1);
            self.observer.is_skipping = false;
        }
        // A record's rows stay buffered until the record has ended without a problem.
        let in_record = self.validator.findings.record.is_some();
        self.is_record_sent |=
            in_record && self.store.batches.pending_bytes() > self.options.limits.value_bytes() + (32 << 20);
        if (id.is_some() || target.is_record) && (!in_record || self.is_record_sent) {
            self.store.batches.send_full()?;
        }
        Ok(())
    }
}
