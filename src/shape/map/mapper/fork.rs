//! Forks mappers for the pieces of a file, and splices their rows into the file's.
//!
//! A piece can be mapped on a worker only if it leaves nothing in the tree: no row outside the piece waits for it.

use roaring::RoaringTreemap;

use super::Mapper;
use crate::error::{Error, Result};
use crate::shape::map::evaluate::EvalState;
use crate::shape::map::path_table::PathId;
use crate::shape::map::stream::{Renumbering, StreamState};
use crate::shape::map::tree::Flags;
use crate::shape::shift::Shift;
use crate::shape::sink::Sink;

/// With more paths than this, copying them takes about as long as reading a piece.
const MAX_PATHS: usize = 5000;

pub type MapperSeed<'a> = Mapper<'a, ()>;

/// The mapper's state at the start of a piece, and the piece's top-level elements.
pub(super) struct PieceBounds {
    /// The depth of the top-level elements.
    pub depth: usize,
    base_key: i64,
    nodes: usize,
    paths: usize,
    /// The key and the path of each top-level element.
    tops: Vec<(i64, PathId)>,
}

impl PieceBounds {
    /// `nodes` is the size of the tree before the element.
    pub fn add_top(&mut self, key: i64, path: PathId, nodes: usize) -> Result<()> {
        if nodes != self.nodes || path.index() >= self.paths {
            return Err(Error::Indivisible);
        }
        self.tops.push((key, path));
        Ok(())
    }
}

pub struct MappedPiece {
    bounds: PieceBounds,
    last_key: i64,
    states: Vec<StreamState>,
    /// The flags of the nodes outside the piece, which the piece's rows may have read.
    outer_flags: Vec<Flags>,
    parent_flags: Flags,
}

impl<'a, M> Mapper<'a, M> {
    /// Copies the mapper at its current position, without its rows. Returns `None` if the tree is too large.
    fn copy<N>(&self, eval_state: N, piece: Option<PieceBounds>) -> Option<Mapper<'a, N>> {
        let streams = self.states.iter().zip(&self.compiled.programs);
        Some(Mapper {
            wanted_key: None,
            tree: self.tree.copy()?,
            paths: self.paths.clone(),
            known_paths: self.known_paths.clone(),
            compiled: self.compiled.clone(),
            states: streams.map(|(state, program)| state.fork(program, self.last_key)).collect(),
            converter: self.converter,
            settings: self.settings,
            limits: self.limits,
            eval_state,
            load_id: self.load_id,
            last_key: self.last_key,
            open: self.open.clone(),
            chain: self.chain.clone(),
            text_run: String::new(),
            rejected: RoaringTreemap::new(),
            accepted_before_record: Vec::new(),
            is_record_skipped: false,
            piece,
        })
    }
}

impl<'a> MapperSeed<'a> {
    pub fn fork(&self) -> Option<Mapper<'a>> {
        let depth = self.open.len();
        let nodes = self.tree.node_count();
        let paths = self.paths.len();
        self.copy(
            EvalState::default(),
            Some(PieceBounds { depth, base_key: self.last_key, nodes, paths, tops: Vec::new() }),
        )
    }
}

impl<'a> Mapper<'a> {
    /// Call between two children of an element.
    pub fn seed(&self) -> Option<MapperSeed<'a>> {
        let parent = self.paths.get(self.open.last()?.node.path);
        if parent.info.needs.text || self.paths.len() > MAX_PATHS {
            return None;
        }
        self.copy((), None)
    }

    /// Finishes a fork that has read its piece. Returns `None` if the rows cannot be spliced.
    pub fn into_piece(mut self) -> Option<MappedPiece> {
        let bounds = self.piece.filter(|bounds| bounds.nodes == self.tree.node_count())?;
        let mut streams = self.states.iter().zip(&self.compiled.programs);
        if !streams.all(|(state, program)| state.can_be_spliced(program)) {
            return None;
        }
        let outer_flags = (0..bounds.nodes).map(|index| self.tree.node(index).map(|node| node.flags));
        Some(MappedPiece {
            outer_flags: outer_flags.collect::<Result<_>>().ok()?,
            parent_flags: self.open.last()?.node.flags,
            last_key: self.last_key,
            states: self.states,
            bounds,
        })
    }

    pub(in crate::shape) fn splice(&mut self, piece: MappedPiece, records: Shift, sink: &mut dyn Sink) -> Result<()> {
        let keys = Shift::new(piece.bounds.base_key + 1, self.last_key + 1);
        self.last_key += piece.last_key - piece.bounds.base_key;
        for (index, &flags) in piece.outer_flags.iter().enumerate() {
            self.tree.node_mut(index)?.flags |= flags;
        }
        let parent = &mut self.innermost()?.node;
        parent.flags |= piece.parent_flags;
        let parent_key = parent.key;
        let tops = piece.bounds.tops.iter().map(|&(key, path)| (key, self.paths.count(path, parent_key)));
        let numbers = Renumbering { keys, records, tops: &tops.collect::<Vec<(i64, u32)>>() };
        for (index, (state, forked)) in self.states.iter_mut().zip(piece.states).enumerate() {
            state.splice(forked, &self.compiled.programs[index], &numbers)?;
            state.flush_if_full(index, sink)?;
        }
        if self.buffered_bytes() >= super::MAX_BUFFERED_BYTES { self.flush(sink) } else { Ok(()) }
    }
}
