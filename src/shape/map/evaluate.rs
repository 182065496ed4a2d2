//! Runs a stream's program on an element that has just ended.

use std::collections::BTreeMap;

use super::places::{PlaceId, Places};
use super::program::{Check, FieldProgram, Hop, Program};
use super::row::{self, Head, Record};
use super::tree::{Node, Tree, Values};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::layout::ElementRow;
use crate::shape::plan::Pick;
use crate::shape::sink::{Batch, Sink};
use crate::value::{Rows, Value};

/// The elements that give a field a value.
#[derive(Clone, Copy, Default)]
struct Matches {
    first: Option<Node>,
    count: u64,
}

/// A stream's rows are passed on at this size.
const BATCH_BYTES: usize = 512 << 10;

/// What one stream carries from row to row.
pub struct StreamState {
    /// Its index in the plan's streams.
    index: usize,
    /// The rows that have not been passed on yet.
    pub rows: Rows,
    /// The file's rows so far, less those of records that are set aside.
    pub live: u64,
    /// The parent of the last element at the horizon, and how many of its children each check has let pass.
    ranks: (i64, Vec<u32>),
    /// For each field that starts above the rows: the id of its last anchor, and what was found there.
    remembered: Vec<Option<(i64, Matches)>>,
}

impl StreamState {
    pub fn new(index: usize, program: &Program<'_>) -> Self {
        Self {
            index,
            rows: Rows::new(row::FIRST_FIELD + program.fields.len()),
            live: 0,
            ranks: (0, Vec::new()),
            remembered: vec![None; program.fields.len()],
        }
    }

    pub fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        if self.rows.is_empty() { Ok(()) } else { sink.write(Batch::Mapped(self.index, self.rows.take())) }
    }
}

pub struct Evaluator<'e> {
    pub tree: &'e mut Tree,
    pub places: &'e Places<'e>,
    pub open_rows: &'e [ElementRow],
    pub load_id: i64,
    pub sink: &'e mut dyn Sink,
}

impl Evaluator<'_> {
    /// `path` is the open elements from the root to the horizon. It is the same afterwards.
    pub fn run(&mut self, program: &Program<'_>, path: &mut Vec<Node>, state: &mut StreamState) -> Result<()> {
        let parent_id = program.horizon.checked_sub(1).map_or(path[0].id, |depth| path[depth].id);
        if state.ranks.0 != parent_id {
            state.ranks.0 = parent_id;
            state.ranks.1.clear();
        }
        for (node, hop) in path.iter().zip(&program.route) {
            // Only the horizon can have a check that counts.
            if !self.passes(node, &hop.checks, &mut state.ranks.1)? {
                return Ok(());
            }
        }
        self.descend(program, path, state)
    }

    /// Makes the rows at and below the last element of `path`.
    fn descend(&mut self, program: &Program<'_>, path: &mut Vec<Node>, state: &mut StreamState) -> Result<()> {
        let Some(hop) = program.route.get(path.len()) else { return self.make_row(program, path, state) };
        let mut children = Children::of(&path[path.len() - 1], hop);
        while let Some(child) = children.next(self)? {
            path.push(child);
            self.descend(program, path, state)?;
            path.pop();
        }
        Ok(())
    }

    fn make_row(&mut self, program: &Program<'_>, path: &[Node], state: &mut StreamState) -> Result<()> {
        let node = &path[path.len() - 1];
        let record = match program.is_in_record {
            true => Record::Within(node.records_begun),
            false => Record::Before(node.records_begun + 1),
        };
        let position = if program.leaf == 0 { node.position } else { 1 };
        let key = row::element_key(node.id, program.leaf)?;
        Head { key, load_id: self.load_id, line: node.line, record, position }.push_to(&mut state.rows);

        let mut faults = BTreeMap::new();
        for (field, remembered) in program.fields.iter().zip(&mut state.remembered) {
            let anchor = &path[field.anchor];
            if field.hops.is_empty() && field.guard.is_empty() {
                state.rows.push(self.pick(anchor, field.pick)?);
                continue;
            }
            let matches = match *remembered {
                Some((id, matches)) if id == anchor.id => matches,
                _ => remembered.insert((anchor.id, self.search(field, anchor, 0)?)).1,
            };
            match matches.first {
                Some(_) if field.may_give_several && matches.count > 1 => {
                    faults.insert(field.name, several(matches.count));
                    state.rows.push(Value::Null);
                }
                Some(first) => state.rows.push(self.pick(&first, field.pick)?),
                None => state.rows.push(Value::Null),
            }
        }
        if !faults.is_empty() {
            row::set_faults(&mut state.rows, &faults)?;
        }
        state.live += u64::from(!path.iter().any(|node| node.is_set_aside));
        if state.rows.bytes() >= BATCH_BYTES { state.flush(self.sink) } else { Ok(()) }
    }

    /// Follows a field's hops from `node`, which is where the first `taken` of them have led.
    fn search(&mut self, field: &FieldProgram<'_>, node: &Node, taken: usize) -> Result<Matches> {
        let Some(hop) = field.hops.get(taken) else {
            let has_value =
                self.passes(node, &field.guard, &mut Vec::new())? && !self.pick(node, field.pick)?.is_null();
            return Ok(Matches { first: has_value.then_some(*node), count: has_value.into() });
        };
        let (mut matches, mut children) = (Matches::default(), Children::of(node, hop));
        while let Some(child) = children.next(self)? {
            if !child.is_set_aside {
                let more = self.search(field, &child, taken + 1)?;
                matches = Matches { first: matches.first.or(more.first), count: matches.count + more.count };
            }
        }
        Ok(matches)
    }

    /// `ranks` has, for each check, how many of the earlier siblings have come as far as it.
    #[inline]
    fn passes(&mut self, node: &Node, checks: &[Check], ranks: &mut Vec<u32>) -> Result<bool> {
        for (index, check) in checks.iter().enumerate() {
            let holds = match check {
                Check::Position(position) => node.position == *position,
                Check::Rank(rank) => {
                    ranks.resize(checks.len(), 0);
                    let own = ranks[index].saturating_add(1);
                    if !node.is_set_aside {
                        ranks[index] = own;
                    }
                    own == *rank
                }
                Check::Equals { child: None, column, value } => self.value(node, *column)? == value.row(0).get(0),
                Check::Equals { child: Some(place), column, value } => {
                    self.has_child_with(node, *place, *column, value.row(0).get(0))?
                }
                Check::Present(columns) => self.has_any_value(node, columns)?,
                Check::Never => false,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_child_with(&mut self, node: &Node, place: PlaceId, column: usize, value: Value<'_>) -> Result<bool> {
        let hop = Hop { place, checks: Vec::new() };
        let mut children = Children::of(node, &hop);
        while let Some(child) = children.next(self)? {
            if !child.is_set_aside && self.value(&child, column)? == value {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_any_value(&mut self, node: &Node, columns: &[usize]) -> Result<bool> {
        for &column in columns {
            if !self.value(node, column)?.is_null() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn pick(&mut self, node: &Node, pick: Pick) -> Result<Value<'_>> {
        match pick {
            Pick::Column(column) => self.value(node, column),
            Pick::Key { leaf } => row::element_key(node.id, leaf).map(Value::Integer),
        }
    }

    #[inline]
    fn value(&mut self, node: &Node, column: usize) -> Result<Value<'_>> {
        match node.values {
            Values::Open(depth) => Ok(self.open_rows[depth].get(column)),
            Values::Stored { page, first } => {
                let slot = self.places.get(node.place).slot(column);
                self.tree.value(page, first + slot.ok_or_else(|| Error::broken("the mapper has not kept a value"))?)
            }
        }
    }
}

/// The children of an element that a hop leads to.
struct Children<'h> {
    hop: &'h Hop,
    next: usize,
    end: usize,
    ranks: Vec<u32>,
}

impl<'h> Children<'h> {
    fn of(parent: &Node, hop: &'h Hop) -> Self {
        Self { hop, next: parent.first_child, end: parent.end, ranks: Vec::new() }
    }

    fn next(&mut self, evaluator: &mut Evaluator<'_>) -> Result<Option<Node>> {
        while self.next < self.end {
            let child = evaluator.tree.node(self.next)?;
            self.next = child.end;
            if child.place == self.hop.place && evaluator.passes(&child, &self.hop.checks, &mut self.ranks)? {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }
}

#[cold]
fn several(count: u64) -> Violation {
    Violation::new("several", format!("the path matches {count} times, but a column holds one value"))
        .hint("[1] or [@name='value'] on a step picks one; a child table takes them all")
}
