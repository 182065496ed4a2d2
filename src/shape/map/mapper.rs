//! Follows the rows of a document's elements as they open and close, and runs each stream at its horizon.

use super::evaluate::{Evaluator, StreamState};
use super::places::{PlaceId, Places};
use super::program::{Compiler, Program};
use super::tree::{Node, Tree, TreeEnd, Values};
use crate::error::{Error, Result};
use crate::shape::layout::{ElementRow, Layout};
use crate::shape::plan::Plan;
use crate::shape::sink::Sink;
use crate::value::Converter;

/// Every so many elements, all streams are passed on if together they hold this much.
const ELEMENTS_PER_WEIGHING: u64 = 1024;
const ALL_BYTES: usize = 4 << 20;

/// What came of mapping one file.
#[derive(Debug, Default)]
pub struct Mapped {
    /// For each stream of the plan, less those of records that are set aside.
    pub rows: Vec<u64>,
    /// The paths that hold data which no table takes, unless an earlier file has shown them.
    pub unmapped_paths: Vec<String>,
}

/// What to go back to if the open record is set aside.
#[derive(Default)]
struct BeforeRecord {
    live: Vec<u64>,
    unmapped: usize,
}

pub struct Mapper<'a> {
    places: Places<'a>,
    programs: Vec<Program<'a>>,
    states: Vec<StreamState>,
    tree: Tree,
    load_id: i64,
    /// The open elements that have a place, and where the tree ended before each.
    path: Vec<Node>,
    tree_ends: Vec<TreeEnd>,
    /// How many open elements below those have none.
    unwatched: usize,
    closed: u64,
    /// The columns in which this file has shown data that nothing reads.
    unmapped: Vec<(PlaceId, usize)>,
    before_record: BeforeRecord,
}

impl<'a> Mapper<'a> {
    pub fn new(plan: &'a Plan, layout: &'a Layout, converter: &Converter) -> Result<Self> {
        let mut places = Places::new(layout, plan);
        let mut compiler = Compiler { layout, converter, places: &mut places };
        let programs: Vec<Program<'a>> =
            plan.streams().map(|stream| compiler.compile(stream)).collect::<Result<_>>()?;
        for (index, program) in programs.iter().enumerate() {
            places.get_mut(program.route[program.horizon].place).streams.push(index);
        }
        Ok(Self {
            places,
            programs,
            states: Vec::new(),
            tree: Tree::default(),
            load_id: 0,
            path: Vec::new(),
            tree_ends: Vec::new(),
            unwatched: 0,
            closed: 0,
            unmapped: Vec::new(),
            before_record: BeforeRecord::default(),
        })
    }

    /// Starts a file, and forgets any that was not finished.
    pub fn begin(&mut self, load_id: i64) -> Result<()> {
        self.load_id = load_id;
        self.states = self.programs.iter().enumerate().map(|(index, own)| StreamState::new(index, own)).collect();
        self.path.clear();
        self.tree_ends.clear();
        self.unwatched = 0;
        self.forget_unmapped(0);
        self.tree.rewind(TreeEnd::default())
    }

    /// Comes before the [`Self::open`] of a record's own row.
    pub fn begin_record(&mut self) {
        self.before_record.live.clear();
        self.before_record.live.extend(self.states.iter().map(|state| state.live));
        self.before_record.unmapped = self.unmapped.len();
    }

    /// `records_begun` is the ordinal of the last record to have started, which may be this element.
    #[inline]
    pub fn open(&mut self, row: &ElementRow, records_begun: u64) -> Result<()> {
        let parent = self.path.last().map_or(Places::DOCUMENT, |parent| parent.place);
        let place = if self.unwatched == 0 { self.places.find(parent, row.table) } else { None };
        let Some(place) = place else {
            self.unwatched += 1;
            return Ok(());
        };
        let is_retained = self.places.get(place).is_retained;
        let first_child = self.tree.node_count() + usize::from(is_retained);
        let node = Node {
            place,
            id: row.id,
            position: row.position,
            line: row.line,
            records_begun,
            is_set_aside: false,
            first_child,
            end: first_child,
            values: Values::Open(self.path.len()),
        };
        self.tree_ends.push(self.tree.end());
        self.path.push(node);
        if is_retained { self.tree.push(node) } else { Ok(()) }
    }

    /// `open_rows` go from the root to the element that ends. `is_set_aside` says that it is a record with a problem.
    #[inline]
    pub fn close(&mut self, open_rows: &[ElementRow], is_set_aside: bool, sink: &mut dyn Sink) -> Result<()> {
        if self.unwatched > 0 {
            self.unwatched -= 1;
            return Ok(());
        }
        let (Some(node), Some(row), Some(tree_end)) = (self.path.last_mut(), open_rows.last(), self.tree_ends.pop())
        else {
            return Err(Error::broken("an element ends that the mapper has not seen start"));
        };
        (node.end, node.is_set_aside) = (self.tree.node_count(), is_set_aside);
        let node = *node;
        self.note_unmapped(node.place, row);

        let place = self.places.get(node.place);
        let mut evaluator =
            Evaluator { tree: &mut self.tree, places: &self.places, open_rows, load_id: self.load_id, sink };
        for &stream in &place.streams {
            evaluator.run(&self.programs[stream], &mut self.path, &mut self.states[stream])?;
        }
        self.path.pop();
        if place.is_retained {
            let values = self.tree.store(place.kept.iter().map(|&column| row.get(column)))?;
            self.tree.replace(node.first_child - 1, Node { values, ..node })?;
        } else {
            self.tree.rewind(tree_end)?;
        }
        if is_set_aside {
            self.discount_record();
        }
        self.closed += 1;
        if self.closed.is_multiple_of(ELEMENTS_PER_WEIGHING) && self.held_bytes() >= ALL_BYTES {
            self.flush(sink)?;
        }
        Ok(())
    }

    /// Ends a file that has been read whole.
    pub fn finish(&mut self, sink: &mut dyn Sink) -> Result<Mapped> {
        self.flush(sink)?;
        let unmapped = self.unmapped.drain(..);
        Ok(Mapped {
            rows: self.states.iter().map(|state| state.live).collect(),
            unmapped_paths: unmapped.map(|(place, column)| self.places.path(place, column)).collect(),
        })
    }

    fn held_bytes(&self) -> usize {
        self.states.iter().map(|state| state.rows.bytes()).sum()
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.states.iter_mut().try_for_each(|state| state.flush(sink))
    }

    /// A record's rows are passed on even if it is set aside, since the merge notes their keys.
    fn discount_record(&mut self) {
        for (state, &live) in self.states.iter_mut().zip(&self.before_record.live) {
            state.live = live;
        }
        self.forget_unmapped(self.before_record.unmapped);
    }

    #[inline]
    fn note_unmapped(&mut self, place: PlaceId, row: &ElementRow) {
        let filled = self.places.get_mut(place).unread.extract_if(.., |column| !row.get(*column).is_null());
        self.unmapped.extend(filled.map(|column| (place, column)));
    }

    /// Takes back all but the first `kept` findings, whose data is not loaded anyway.
    fn forget_unmapped(&mut self, kept: usize) {
        for (place, column) in self.unmapped.drain(kept..) {
            self.places.get_mut(place).unread.push(column);
        }
    }
}
