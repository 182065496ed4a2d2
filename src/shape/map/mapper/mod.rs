//! Receives a document's nodes in order, keeps the ones that the plan reads, and runs each program at its horizon.

mod content;
mod fork;
mod leaf;

use std::sync::Arc;

use roaring::RoaringTreemap;

pub use self::content::{NodeValue, XmlNeeds};
pub use self::fork::{MappedPiece, MapperSeed};
pub use self::leaf::LeafNode;
use super::emit::{RowEmitter, WantedKey};
use super::evaluate::{EvalState, Evaluator};
use super::path_table::{PathId, PathTable};
use super::program::{CompiledPlan, compile};
use super::resolve::RawName;
use super::row::{Record, key_base};
use super::stream::{RemainingRows, StreamState};
use super::tree::{Flags, Node, Texts, Tree, TreeEnd};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::read::xml::{KnownPath, PathMemo};
use crate::shape::account::{ValueCounter, ValueStatus};
use crate::shape::feed::Settings;
use crate::shape::layout::Layout;
use crate::shape::plan::Plan;
use crate::shape::sink::Sink;
use crate::shape::xpath::{NameBits, NodeKind};
use crate::value::Converter;

/// At this interval of elements, all streams are flushed if together they hold `MAX_BUFFERED_BYTES`.
const FLUSH_CHECK_INTERVAL: i64 = 1024;
const MAX_BUFFERED_BYTES: usize = 4 << 20;

#[derive(Clone)]
struct OpenNode {
    node: Node,
    /// The node's index in the tree, or `None` if the plan never reads the node.
    index: Option<usize>,
    before: TreeEnd,
    /// The node stays in the tree until the element at this depth ends.
    kept_until: usize,
    is_horizon: bool,
}

/// A mapper with `M = ()` has no evaluator state, and can be shared among threads as the seed of forks.
pub struct Mapper<'a, M = EvalState> {
    paths: PathTable<'a>,
    known_paths: PathMemo<PathId>,
    compiled: Arc<CompiledPlan<'a>>,
    states: Vec<StreamState>,
    converter: &'a Converter,
    settings: &'a Settings,
    limits: Limits,
    tree: Tree,
    eval_state: M,
    load_id: i64,
    last_key: i64,
    /// The document and the open elements. `chain` has the indexes of the ones that are in the tree.
    open: Vec<OpenNode>,
    chain: Vec<usize>,
    /// The text since the last tag, if the plan reads it.
    text_run: String,
    rejected: RoaringTreemap,
    /// Each stream's count of accepted rows when the open record began.
    accepted_before_record: Vec<u64>,
    /// Whether a retry skips the latest record.
    is_record_skipped: bool,
    /// Set while an element with a problem ends.
    wanted_key: Option<WantedKey>,
    /// Set only in a fork.
    piece: Option<fork::PieceBounds>,
}

impl<'a> Mapper<'a> {
    pub fn new(
        plan: &'a Plan,
        layout: &'a Layout,
        settings: &'a Settings,
        converter: &'a Converter,
        limits: Limits,
    ) -> Result<Self> {
        let (compiled, rules) = compile(plan)?;
        Ok(Self {
            paths: PathTable::new((!settings.has_loose_paths).then_some(layout), settings.ignore_namespaces, rules),
            known_paths: PathMemo::default(),
            compiled: Arc::new(compiled),
            states: Vec::new(),
            converter,
            settings,
            limits,
            tree: Tree::default(),
            eval_state: EvalState::default(),
            load_id: 0,
            last_key: 0,
            open: Vec::new(),
            chain: Vec::new(),
            text_run: String::new(),
            rejected: RoaringTreemap::new(),
            accepted_before_record: Vec::new(),
            is_record_skipped: false,
            wanted_key: None,
            piece: None,
        })
    }

    /// Starts a file, discarding any unfinished one.
    pub fn begin(&mut self, load_id: i64) -> Result<()> {
        if key_base(load_id) <= self.last_key {
            self.paths.reset_counts();
        }
        self.load_id = load_id;
        self.last_key = key_base(load_id);
        self.states = self.compiled.programs.iter().map(StreamState::new).collect();
        self.open.clear();
        self.chain.clear();
        self.text_run.clear();
        self.rejected.clear();
        self.is_record_skipped = false;
        self.tree.rewind(TreeEnd::default())
    }

    /// Call before [`Self::open`] for the record's element.
    pub fn begin_record(&mut self, is_skipped: bool) {
        self.is_record_skipped = is_skipped;
        self.accepted_before_record.clear();
        self.accepted_before_record.extend(self.states.iter().map(|state| state.accepted));
    }

    /// The key that the next node will get.
    pub fn next_key(&self) -> i64 {
        self.last_key + 1
    }

    /// Starts an element. `known` is its path among those of the reader, which must be the same for all documents.
    #[inline]
    pub fn open(&mut self, name: RawName<'_>, known: Option<KnownPath>, line: u64, record: Record) -> Result<XmlNeeds> {
        let Node { path: parent_path, key: parent_key, .. } = *self.prepare_for_child(line)?;
        let path = match known.and_then(|known| self.known_paths.get(known)) {
            Some(&path) => path,
            None => {
                let path = self.paths.find(parent_path, NodeKind::Element, name)?;
                known.inspect(|&known| self.known_paths.insert(known, path));
                path
            }
        };
        let position = self.paths.count(path, parent_key);
        self.push(path, position, line, record)
    }

    /// Like [`Self::open`], for a caller that omits some siblings, and so may give the position among those of one name.
    pub fn open_at(&mut self, name: RawName<'_>, line: u64, record: Record, position: Option<u32>) -> Result<XmlNeeds> {
        let Node { path: parent_path, key: parent_key, .. } = *self.prepare_for_child(line)?;
        let path = self.paths.find(parent_path, NodeKind::Element, name)?;
        let position = position.unwrap_or_else(|| self.paths.count(path, parent_key));
        self.push(path, position, line, record)
    }

    /// Returns the parent of the element that starts on this line.
    #[inline(always)]
    fn prepare_for_child(&mut self, line: u64) -> Result<&Node> {
        if self.open.is_empty() {
            self.states.iter_mut().for_each(StreamState::begin_document);
            self.push(PathTable::DOCUMENT, 1, line, Record::Before(1))?;
        }
        self.flush_text()?;
        let parent = &mut self.innermost()?.node;
        parent.flags |= Flags::HAS_CHILDREN;
        Ok(parent)
    }

    #[inline]
    fn push(&mut self, path: PathId, position: u32, line: u64, record: Record) -> Result<XmlNeeds> {
        self.last_key += 1;
        let entry = self.paths.get(path);
        let depth = self.open.len();
        let index = self.tree.node_count();
        let mut flags = self.skipped_flag(record);
        if let Some(piece) = &mut self.piece
            && piece.depth == depth
        {
            // Only the mapper of the whole file can tell whether the element repeats.
            if position == 1 && entry.info.needs.is_uncovered() {
                return Err(Error::Indivisible);
            }
            piece.add_top(self.last_key, path, index)?;
            flags |= Flags::UNCOUNTED;
        }
        let texts = Texts::default();
        let parent = self.chain.last().copied().unwrap_or(0);
        let (key, end, name, children) = (self.last_key, index + 1, entry.name, NameBits::default());
        let node = Node { path, flags, position, key, line, record, parent, end, texts, name, children };
        let needs = &entry.info.needs;
        let before = self.tree.end();
        let index = (!entry.is_unused || depth == 0).then_some(index);
        let kept_until = needs.kept_until.unwrap_or(depth);
        self.open.push(OpenNode { node, index, before, kept_until, is_horizon: false });
        if let Some(index) = index {
            self.tree.push(Node { children: NameBits::ALL, ..node })?;
            self.chain.push(index);
        }
        for &row in &needs.rows {
            let program = &self.compiled.programs[row];
            let state = &mut self.states[row];
            let waits = needs.waits.iter().filter(|&&(waiting, _)| waiting == row).map(|&(_, depth)| depth);
            // Rows are emitted in document order, so no row overtakes one that is waiting.
            let bounds = waits.chain(state.horizon).chain([program.max_horizon]);
            let horizon = bounds.fold(depth.saturating_sub(program.rise), usize::min);
            state.horizon = Some(horizon);
            state.has_candidates = true;
            self.open[horizon].is_horizon = true;
            self.open[depth].kept_until = self.open[depth].kept_until.min(horizon);
        }
        Ok(XmlNeeds { inner: needs.inner_xml, outer: needs.outer_xml })
    }

    #[inline]
    fn skipped_flag(&self, record: Record) -> Flags {
        Flags::SKIPPED.when(self.is_record_skipped && record.ordinal().is_some())
    }

    #[inline]
    fn innermost(&mut self) -> Result<&mut OpenNode> {
        self.open.last_mut().ok_or_else(|| Error::internal("the mapper is given a node outside every element"))
    }

    /// Ends the innermost element. Call after [`Self::fill`]. `is_rejected` marks a record with a problem.
    #[inline]
    pub fn close(&mut self, is_rejected: bool, sink: &mut dyn Sink, account: &mut ValueCounter) -> Result<()> {
        let record = self.innermost()?.node.record.ordinal();
        self.pop(sink, account)?;
        if is_rejected {
            // A rejected record's rows are still sent, because the merge records their keys.
            self.states
                .iter_mut()
                .zip(&self.accepted_before_record)
                .for_each(|(state, &accepted)| state.accepted = accepted);
            self.rejected.extend(record);
        }
        if self.open.len() == 1 {
            self.pop(sink, account)?;
        }
        self.flush_now_and_then(sink)
    }

    #[inline]
    fn flush_now_and_then(&mut self, sink: &mut dyn Sink) -> Result<()> {
        if self.last_key % FLUSH_CHECK_INTERVAL == 0 && self.buffered_bytes() >= MAX_BUFFERED_BYTES {
            self.flush(sink)?;
        }
        Ok(())
    }

    /// Whether the innermost element may become a row that has a key.
    pub fn may_be_keyed_row(&self) -> bool {
        let programs = self.open.last().map_or(&[][..], |open| &self.paths.get(open.node.path).info.needs.rows);
        programs.iter().any(|&program| !self.compiled.programs[program].key_fields.is_empty())
    }

    /// Like [`Self::close`]. If `is_key_needed`, returns the key of the element's row, unless the row must wait for an
    /// element around it to end.
    pub fn close_row(
        &mut self,
        is_rejected: bool,
        is_key_needed: bool,
        sink: &mut dyn Sink,
        account: &mut ValueCounter,
    ) -> Result<Option<String>> {
        let element = self.innermost()?.node.key;
        self.wanted_key = is_key_needed.then_some(WantedKey { element, text: None });
        let closed = self.close(is_rejected, sink, account);
        closed.map(|()| self.wanted_key.take().and_then(|wanted| wanted.text))
    }

    #[inline]
    fn pop(&mut self, sink: &mut dyn Sink, account: &mut ValueCounter) -> Result<()> {
        let Some((open, above)) = self.open.split_last_mut() else {
            return Err(Error::internal("an element ends that the mapper has not seen start"));
        };
        let depth = above.len();
        if let Some(parent) = above.last_mut() {
            parent.node.flags |= Flags::HOLDS_TEXT.when(open.node.flags.has_any(Flags::HOLDS_TEXT));
            parent.kept_until = parent.kept_until.min(open.kept_until);
            if open.kept_until < depth {
                parent.node.children.add(open.node.name);
            }
        }
        let Some(index) = open.index else {
            count_node(&open.node, &mut self.paths, account)?;
            self.open.truncate(depth);
            return Ok(());
        };
        let end = self.tree.node_count();
        let before = open.before;
        let is_kept = open.kept_until < depth;
        let stored = self.tree.node_mut(index)?;
        stored.flags = open.node.flags;
        stored.texts = open.node.texts;
        stored.children = open.node.children;
        stored.end = end;
        if open.is_horizon {
            self.run_programs(depth, sink)?;
        }
        self.open.truncate(depth);
        self.chain.pop();
        if is_kept {
            return Ok(());
        }
        for dropped in before.node_count()..end {
            count_node(self.tree.node(dropped)?, &mut self.paths, account)?;
        }
        self.tree.rewind(before)
    }

    fn run_programs(&mut self, depth: usize, sink: &mut dyn Sink) -> Result<()> {
        self.eval_state.clear_caches();
        let evaluator = Evaluator {
            tree: &mut self.tree,
            paths: &self.paths,
            chain: &self.chain,
            converter: self.converter,
            null_values: &self.settings.null_values,
            limits: self.limits,
            state: &mut self.eval_state,
            is_selecting: false,
            current: 0,
            visits_left: 0,
        };
        let mut emitter =
            RowEmitter::new(evaluator, &self.compiled, self.load_id, &self.rejected, sink, self.wanted_key.as_mut());
        for (index, state) in self.states.iter_mut().enumerate().filter(|(_, state)| state.horizon == Some(depth)) {
            emitter.run(index, state)?;
            state.horizon = None;
            state.done_up_to = self.last_key;
        }
        Ok(())
    }

    /// Whether the file has an element that a `from` of rows or deletes names, ignoring predicates.
    pub fn has_candidates(&self) -> bool {
        self.compiled.inputs.iter().any(|&program| self.states[program].has_candidates)
    }

    /// Ends a file that has been read completely.
    pub fn finish(&mut self) -> RemainingRows {
        let streams = self.states.iter_mut().zip(&self.compiled.programs).filter(|(_, program)| !program.ignores);
        RemainingRows(streams.map(|(state, _)| (state.rows.take(), state.accepted)).collect())
    }

    fn buffered_bytes(&self) -> usize {
        self.states.iter().map(|state| state.rows.bytes()).sum()
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.states.iter_mut().enumerate().try_for_each(|(index, state)| state.flush(index, sink))
    }
}

/// Counts a node as mapped, ignored or unmapped, once no row can read it any more.
#[inline(always)]
fn count_node(node: &Node, paths: &mut PathTable<'_>, account: &mut ValueCounter) -> Result<()> {
    if node.position > 1 && !node.flags.has_any(Flags::TEXT | Flags::IGNORED) {
        let info = &paths.get(node.path).info;
        if info.needs.is_uncovered() {
            account.note_unmapped_repeat(info.depth, node.line, || paths.text(node.path));
        }
    }
    if !node.flags.has_any(Flags::VALUE) || node.flags.has_any(Flags::SKIPPED) {
        return Ok(());
    }
    let status = if node.flags.has_any(Flags::MAPPED) {
        ValueStatus::Mapped
    } else if node.flags.has_any(Flags::IGNORED) || paths.get(node.path).info.needs.is_ignored {
        ValueStatus::Ignored
    } else {
        account.unmapped_at(node.path.index(), node.line, || paths.text(node.path))
    };
    account.add(status, node.record.ordinal())
}
