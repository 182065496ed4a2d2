//! Mappers for the pieces of a file, and how their rows join the file's.
//!
//! A piece can be mapped apart if it leaves nothing in the tree: no row outside it waits for what it holds.

use roaring::RoaringTreemap;

use super::Mapper;
use crate::error::{Error, Result};
use crate::shape::map::evaluate::Memory;
use crate::shape::map::places::PlaceId;
use crate::shape::map::stream::{Renumbering, StreamState};
use crate::shape::map::tree::Flags;
use crate::shape::shift::Shift;
use crate::shape::sink::Sink;

/// With more, copying them would take about as long as reading a piece.
const MAX_PLACES: usize = 5000;

pub type MapperSeed<'a> = Mapper<'a, ()>;

/// What stands around a piece, and at its top.
pub(super) struct Bounds {
    /// That of the elements at the top.
    pub depth: usize,
    base_key: i64,
    nodes: usize,
    places: usize,
    /// The key and the place of each element at the top.
    tops: Vec<(i64, PlaceId)>,
}

impl Bounds {
    /// `nodes` is how many the tree has before the element.
    pub fn add_top(&mut self, key: i64, place: PlaceId, nodes: usize) -> Result<()> {
        if nodes != self.nodes || place.index() >= self.places {
            return Err(Error::Indivisible);
        }
        self.tops.push((key, place));
        Ok(())
    }
}

pub struct MappedPiece {
    bounds: Bounds,
    last_key: i64,
    states: Vec<StreamState>,
    /// The flags of the nodes around the piece, which its rows may have read, and those of its open parent.
    outer_flags: Vec<Flags>,
    parent_flags: Flags,
}

impl<'a, M> Mapper<'a, M> {
    /// One that goes on from here, with no rows so far. `None` if the tree is large.
    fn copy<N>(&self, memory: N, piece: Option<Bounds>) -> Option<Mapper<'a, N>> {
        let streams = self.states.iter().zip(&self.compiled.programs);
        Some(Mapper {
            tree: self.tree.copy()?,
            places: self.places.clone(),
            compiled: self.compiled.clone(),
            states: streams.map(|(state, program)| state.fork(program, self.last_key)).collect(),
            converter: self.converter,
            empty_as_null: self.empty_as_null,
            limits: self.limits,
            memory,
            load_id: self.load_id,
            last_key: self.last_key,
            open: self.open.clone(),
            chain: self.chain.clone(),
            run: String::new(),
            set_aside: RoaringTreemap::new(),
            before_record: Vec::new(),
            is_record_passed_over: false,
            piece,
        })
    }
}

impl<'a> MapperSeed<'a> {
    pub fn fork(&self) -> Option<Mapper<'a>> {
        let (depth, nodes, places) = (self.open.len(), self.tree.node_count(), self.places.len());
        self.copy(Memory::default(), Some(Bounds { depth, base_key: self.last_key, nodes, places, tops: Vec::new() }))
    }
}

impl<'a> Mapper<'a> {
    /// Comes between two children of an element.
    pub fn seed(&self) -> Option<MapperSeed<'a>> {
        let parent = self.places.get(self.open.last()?.node.place);
        if parent.traits.wants.text || self.places.len() > MAX_PLACES {
            return None;
        }
        self.copy((), None)
    }

    /// Ends a fork that has read its piece. `None` if its rows cannot be spliced.
    pub fn into_piece(mut self) -> Option<MappedPiece> {
        let bounds = self.piece.filter(|bounds| bounds.nodes == self.tree.node_count())?;
        let mut streams = self.states.iter().zip(&self.compiled.programs);
        if !streams.all(|(state, program)| state.can_be_spliced(program)) {
            return None;
        }
        let outer_flags = (0..bounds.nodes).map(|index| self.tree.node(index).ok().map(|node| node.flags));
        Some(MappedPiece {
            outer_flags: outer_flags.collect::<Option<Vec<Flags>>>()?,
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
        let tops = piece.bounds.tops.iter().map(|&(key, place)| (key, self.places.count(place, parent_key)));
        let numbers = Renumbering { keys, records, tops: &tops.collect::<Vec<(i64, u32)>>() };
        for (index, (state, own)) in self.states.iter_mut().zip(piece.states).enumerate() {
            state.splice(own, &self.compiled.programs[index], &numbers);
            state.flush_if_full(index, sink)?;
        }
        if self.held_bytes() >= super::ALL_BYTES { self.flush(sink) } else { Ok(()) }
    }
}
