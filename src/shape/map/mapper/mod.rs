//! Follows a document's nodes as they come, keeps those that the plan reads, and runs each program at its horizon.

mod fork;

use std::sync::Arc;

use roaring::RoaringTreemap;

pub use self::fork::{MappedPiece, MapperSeed};
use super::evaluate::{Evaluator, Memory};
use super::places::{PlaceId, Places, SentName};
use super::program::{Compiled, compile};
use super::row::{Record, key_base};
use super::rows::RowMaker;
use super::stream::{LastRows, StreamState};
use super::tree::{Flags, Node, Texts, Tree, TreeEnd};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::read::xml::{XSI_NAMESPACE, lexical};
use crate::shape::account::{Account, Fate};
use crate::shape::feed::Settings;
use crate::shape::layout::Layout;
use crate::shape::plan::Plan;
use crate::shape::sink::Sink;
use crate::shape::xpath::Kind;
use crate::value::{Converter, KEPT_BYTES, parse_boolean};

/// Every so many elements, all streams are passed on if together they hold this much.
const ELEMENTS_PER_WEIGHING: i64 = 1024;
const ALL_BYTES: usize = 4 << 20;

/// What an element's XML is wanted for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capture {
    /// Only if it has children.
    pub inner: bool,
    pub outer: bool,
}

/// What validation has made of an element's own text.
#[derive(Debug, Clone, Copy)]
pub enum OwnText<'a> {
    Value {
        text: &'a str,
        is_hex: bool,
    },
    /// Its text and its children together.
    Markup(&'a str),
    Null,
    /// Its type has no text.
    Absent,
    /// It is not validated, so its text is as it came.
    Unchecked,
}

#[derive(Clone)]
struct Open {
    node: Node,
    /// Its index in the tree, unless it is of no use.
    index: Option<usize>,
    before: TreeEnd,
    /// It stays in the tree until the element at this depth ends.
    kept_until: usize,
    is_horizon: bool,
}

/// One that stands still may have no memory, and can then be shared among threads.
pub struct Mapper<'a, M = Memory> {
    places: Places<'a>,
    compiled: Arc<Compiled<'a>>,
    states: Vec<StreamState>,
    converter: &'a Converter,
    empty_as_null: bool,
    limits: Limits,
    tree: Tree,
    memory: M,
    load_id: i64,
    last_key: i64,
    /// The document and the open elements, and the indexes of those that are in the tree.
    open: Vec<Open>,
    chain: Vec<usize>,
    /// The text since the last tag, if it is wanted.
    run: String,
    set_aside: RoaringTreemap,
    /// For each stream, its live rows when the open record began.
    before_record: Vec<u64>,
    /// The latest record is one that a retry passes over.
    is_record_passed_over: bool,
    /// What a fork knows of its piece.
    piece: Option<fork::Bounds>,
}

impl<'a> Mapper<'a> {
    pub fn new(
        plan: &'a Plan,
        layout: &'a Layout,
        settings: &Settings,
        converter: &'a Converter,
        limits: Limits,
    ) -> Result<Self> {
        let (compiled, watches) = compile(plan)?;
        Ok(Self {
            places: Places::new((!settings.has_loose_paths).then_some(layout), settings.ignore_namespaces, watches),
            compiled: Arc::new(compiled),
            states: Vec::new(),
            converter,
            empty_as_null: settings.empty_as_null,
            limits,
            tree: Tree::default(),
            memory: Memory::default(),
            load_id: 0,
            last_key: 0,
            open: Vec::new(),
            chain: Vec::new(),
            run: String::new(),
            set_aside: RoaringTreemap::new(),
            before_record: Vec::new(),
            is_record_passed_over: false,
            piece: None,
        })
    }

    /// Starts a file, and forgets any that was not finished.
    pub fn begin(&mut self, load_id: i64) -> Result<()> {
        if key_base(load_id) <= self.last_key {
            self.places.reset_counts();
        }
        (self.load_id, self.last_key) = (load_id, key_base(load_id));
        self.states = self.compiled.programs.iter().map(StreamState::new).collect();
        self.open.clear();
        self.chain.clear();
        self.run.clear();
        self.set_aside.clear();
        self.is_record_passed_over = false;
        self.tree.rewind(TreeEnd::default())
    }

    /// Comes before the [`Self::open`] of a record's own element.
    pub fn begin_record(&mut self, is_passed_over: bool) {
        self.is_record_passed_over = is_passed_over;
        self.before_record.clear();
        self.before_record.extend(self.states.iter().map(|state| state.live));
    }

    /// The lowest key that an element which has not started can get.
    pub fn next_key(&self) -> i64 {
        self.last_key + 1
    }

    /// `position` is its place among the siblings of its name, if some of those are left out.
    #[inline]
    pub fn open(&mut self, name: SentName<'_>, line: u64, record: Record, position: Option<u32>) -> Result<Capture> {
        if self.open.is_empty() {
            self.states.iter_mut().for_each(StreamState::begin_document);
            self.push(Places::DOCUMENT, 1, line, Record::Before(1))?;
        }
        self.end_run()?;
        let parent = &mut self.innermost()?.node;
        parent.flags |= Flags::HAS_CHILDREN;
        let (parent_place, parent_key) = (parent.place, parent.key);
        let place = self.places.find(parent_place, Kind::Element, name)?;
        let position = position.unwrap_or_else(|| self.places.count(place, parent_key));
        self.push(place, position, line, record)?;
        let wants = &self.places.get(place).traits.wants;
        Ok(Capture { inner: wants.inner_xml, outer: wants.outer_xml })
    }

    #[inline]
    fn push(&mut self, place: PlaceId, position: u32, line: u64, record: Record) -> Result<()> {
        self.last_key += 1;
        let (own, depth, index) = (self.places.get(place), self.open.len(), self.tree.node_count());
        let mut flags = Flags::PASSED_OVER.when(self.is_record_passed_over && record.ordinal().is_some());
        if let Some(piece) = self.piece.as_mut().filter(|piece| piece.depth == depth) {
            // Only the mapper of the whole file can tell whether the element repeats.
            if position == 1 && own.traits.wants.is_stray() {
                return Err(Error::Indivisible);
            }
            piece.add_top(self.last_key, place, index)?;
            flags |= Flags::UNCOUNTED;
        }
        let (texts, parent) = (Texts::default(), self.chain.last().copied().unwrap_or(0));
        let node = Node { place, flags, position, key: self.last_key, line, record, parent, end: index + 1, texts };
        let (wants, before) = (&own.traits.wants, self.tree.end());
        let index = (!own.is_barren || depth == 0).then_some(index);
        self.open.push(Open { node, index, before, kept_until: wants.kept_until.unwrap_or(depth), is_horizon: false });
        if let Some(index) = index {
            self.tree.push(node)?;
            self.chain.push(index);
        }
        for &row in &wants.rows {
            let (program, state) = (&self.compiled.programs[row], &mut self.states[row]);
            let waits = wants.waits.iter().filter(|&&(own, _)| own == row).map(|&(_, depth)| depth);
            // Rows are made in the order of the document, so none overtakes one that waits.
            let bounds = waits.chain(state.horizon).chain([program.max_horizon]);
            let horizon = bounds.fold(depth.saturating_sub(program.rise), usize::min);
            state.horizon = Some(horizon);
            state.has_candidates = true;
            self.open[horizon].is_horizon = true;
            self.open[depth].kept_until = self.open[depth].kept_until.min(horizon);
        }
        Ok(())
    }

    #[inline]
    fn innermost(&mut self) -> Result<&mut Open> {
        self.open.last_mut().ok_or_else(|| Error::internal("the mapper is given a node outside every element"))
    }

    /// An attribute of the element that was opened last. `is_value` unless it is a default or one of `xsi:`.
    #[inline]
    pub fn attribute(
        &mut self,
        name: SentName<'_>,
        own: OwnText<'_>,
        is_value: bool,
        account: &mut Account,
    ) -> Result<()> {
        let element = self.innermost()?;
        let (text, is_hex) =
            if let OwnText::Value { text, is_hex } = own { (Some(text), is_hex) } else { (None, false) };
        let is_schema = name.namespace == XSI_NAMESPACE && !is_value;
        element.node.flags |= Flags::HAS_ATTRIBUTES.when(text.is_some() && (!is_schema || name.local == "type"));
        if is_schema && name.local == "nil" {
            element.node.flags |= Flags::NULL.when(text.map(lexical::trim).and_then(parse_boolean) == Some(true));
        }
        let (owner, parent) = (element.node, element.index);
        let place = self.places.find(owner.place, Kind::Attribute, name)?;
        let mut flags =
            Flags::ATTRIBUTE | Flags::NULL.when(text.is_none()) | Flags::HEX.when(is_hex) | Flags::VALUE.when(is_value);
        flags |= Flags::PASSED_OVER.when(owner.flags.has(Flags::PASSED_OVER));
        let node = Node { place, flags, position: 1, ..owner };
        match parent.filter(|_| self.places.get(place).traits.wants.kept_until.is_some()) {
            Some(parent) => {
                let texts = self.tree.store(&[text])?;
                self.tree.push(Node { parent, end: self.tree.node_count() + 1, texts, ..node })
            }
            None => settle(&node, &mut self.places, account),
        }
    }

    /// A piece of the innermost element's text, unless its type is simple.
    #[inline]
    pub fn text(&mut self, text: &str) {
        if self.open.last().is_some_and(|open| self.places.get(open.node.place).traits.wants.text) {
            self.run.push_str(text);
        }
    }

    /// Makes a node of the text since the last tag.
    #[inline]
    fn end_run(&mut self) -> Result<()> {
        if self.run.is_empty() {
            return Ok(());
        }
        let texts = self.tree.store(&[Some(&self.run)])?;
        self.run.clear();
        self.run.shrink_to(KEPT_BYTES);
        self.push_text(texts)
    }

    fn push_text(&mut self, texts: Texts) -> Result<()> {
        let element = self.innermost()?;
        let Some(parent) = element.index else { return Ok(()) };
        let node = Node { flags: Flags::TEXT, parent, texts, ..element.node };
        self.tree.push(Node { end: self.tree.node_count() + 1, ..node })
    }

    /// Which forms of its XML the innermost element needs, now that all its content has come.
    #[inline]
    pub fn capture(&self) -> Capture {
        let Some(Open { node, .. }) = self.open.last() else { return Capture::default() };
        let wants = &self.places.get(node.place).traits.wants;
        Capture { inner: wants.inner_xml && node.flags.has(Flags::HAS_CHILDREN), outer: wants.outer_xml }
    }

    /// Gives the innermost element its texts. `is_value` if its own is not blank. `others` are its inner XML, its outer
    /// XML and its `_extra`.
    #[inline]
    pub fn fill(&mut self, own: OwnText<'_>, is_value: bool, others: [Option<&str>; 3]) -> Result<()> {
        let Node { flags: known, place, .. } = self.innermost()?.node;
        let has_children = known.has(Flags::HAS_CHILDREN);
        if has_children {
            self.end_run()?;
        }
        let is_nil = known.has(Flags::NULL) && !is_value && !has_children;
        let (text, mut flags) = match own {
            OwnText::Value { text, is_hex } => (Some(text), Flags::HEX.when(is_hex)),
            OwnText::Markup(xml) => (Some(xml), Flags::MARKUP),
            OwnText::Absent | OwnText::Unchecked | OwnText::Null if has_children => (None, Flags::UNSTAGED),
            OwnText::Null => (None, Flags::NULL),
            _ if is_nil || (self.empty_as_null && !is_value && self.run.is_empty()) => (None, Flags::NULL),
            OwnText::Absent => (Some(self.run.as_str()), Flags::UNSTAGED),
            OwnText::Unchecked => (Some(self.run.as_str()), Flags::default()),
        };
        flags |= (Flags::VALUE | Flags::HOLDS_TEXT).when(is_value);
        let (wants, [inner, outer, extra]) = (&self.places.get(place).traits.wants, others);
        let has_text_node = wants.text_nodes && !has_children && text.is_some_and(|text| !text.is_empty());
        let texts = match (wants.text, inner.or(outer).or(extra.filter(|_| wants.extra))) {
            (false, None) => Texts::default(),
            (true, None) => self.tree.store(&[text])?,
            (_, Some(_)) => self.tree.store(&[text, inner, outer, extra])?,
        };
        self.run.clear();
        self.run.shrink_to(KEPT_BYTES);
        let node = &mut self.innermost()?.node;
        (node.flags, node.texts) = (node.flags.without(Flags::NULL) | flags, texts);
        if has_text_node { self.push_text(texts) } else { Ok(()) }
    }

    /// Ends the innermost element, which has been filled. `is_set_aside` says that it is a record with a problem.
    #[inline]
    pub fn close(&mut self, is_set_aside: bool, sink: &mut dyn Sink, account: &mut Account) -> Result<()> {
        let node = &mut self.innermost()?.node;
        node.flags |= Flags::SET_ASIDE.when(is_set_aside);
        let record = node.record.ordinal();
        self.pop(sink, account)?;
        if is_set_aside {
            // A record's rows are passed on even so, since the merge notes their keys.
            self.states.iter_mut().zip(&self.before_record).for_each(|(state, &live)| state.live = live);
            self.set_aside.extend(record);
        }
        if self.open.len() == 1 {
            self.pop(sink, account)?;
        }
        if self.last_key % ELEMENTS_PER_WEIGHING == 0 && self.held_bytes() >= ALL_BYTES {
            self.flush(sink)?;
        }
        Ok(())
    }

    #[inline]
    fn pop(&mut self, sink: &mut dyn Sink, account: &mut Account) -> Result<()> {
        let Some((open, above)) = self.open.split_last_mut() else {
            return Err(Error::internal("an element ends that the mapper has not seen start"));
        };
        let depth = above.len();
        if let Some(parent) = above.last_mut() {
            parent.node.flags |= Flags::HOLDS_TEXT.when(open.node.flags.has(Flags::HOLDS_TEXT));
            parent.kept_until = parent.kept_until.min(open.kept_until);
        }
        let Some(index) = open.index else {
            settle(&open.node, &mut self.places, account)?;
            self.open.truncate(depth);
            return Ok(());
        };
        let (end, before, is_kept) = (self.tree.node_count(), open.before, open.kept_until < depth);
        let stored = self.tree.node_mut(index)?;
        (stored.flags, stored.texts, stored.end) = (open.node.flags, open.node.texts, end);
        if open.is_horizon {
            self.run_programs(depth, sink)?;
        }
        self.open.truncate(depth);
        self.chain.pop();
        if is_kept {
            return Ok(());
        }
        for dropped in before.node_count()..end {
            settle(self.tree.node(dropped)?, &mut self.places, account)?;
        }
        self.tree.rewind(before)
    }

    fn run_programs(&mut self, depth: usize, sink: &mut dyn Sink) -> Result<()> {
        self.memory.forget();
        let evaluator = Evaluator {
            tree: &mut self.tree,
            places: &self.places,
            chain: &self.chain,
            converter: self.converter,
            limits: self.limits,
            memory: &mut self.memory,
            is_selecting: false,
        };
        let mut maker = RowMaker::new(evaluator, &self.compiled, self.load_id, &self.set_aside, sink);
        for (index, state) in self.states.iter_mut().enumerate().filter(|(_, state)| state.horizon == Some(depth)) {
            maker.run(index, state)?;
            (state.horizon, state.done_up_to) = (None, self.last_key);
        }
        Ok(())
    }

    /// Whether the file has an element that a `from` of rows or of deletes names, whatever its predicates say.
    pub fn has_candidates(&self) -> bool {
        self.compiled.inputs.iter().any(|&program| self.states[program].has_candidates)
    }

    /// Ends a file that has been read whole.
    pub fn finish(&mut self) -> LastRows {
        let streams = self.states.iter_mut().zip(&self.compiled.programs).filter(|(_, program)| !program.ignores);
        LastRows(streams.map(|(state, _)| (state.rows.take(), state.live)).collect())
    }

    fn held_bytes(&self) -> usize {
        self.states.iter().map(|state| state.rows.bytes()).sum()
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.states.iter_mut().enumerate().try_for_each(|(index, state)| state.flush(index, sink))
    }
}

/// Enters in the account a node that no row can read any more.
#[inline]
fn settle(node: &Node, places: &mut Places<'_>, account: &mut Account) -> Result<()> {
    if node.position > 1 && !node.flags.has(Flags::TEXT | Flags::IGNORED) {
        let traits = &places.get(node.place).traits;
        if traits.wants.is_stray() {
            account.note_stray_repeat(traits.depth, node.line, || places.path(node.place));
        }
    }
    if !node.flags.has(Flags::VALUE) || node.flags.has(Flags::PASSED_OVER) {
        return Ok(());
    }
    let fate = if node.flags.has(Flags::MAPPED) {
        Fate::Mapped
    } else if node.flags.has(Flags::IGNORED) || places.get(node.place).traits.wants.is_ignored {
        Fate::Ignored
    } else {
        account.unmapped_at(node.place.index(), node.line, || places.path(node.place))
    };
    account.add(fate, node.record.ordinal())
}
