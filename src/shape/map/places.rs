//! The places in a document that the mapper tells apart. A place is a chain of element types from a root.

use crate::shape::layout::Layout;
use crate::shape::plan::{Plan, UsedColumns};

/// Past this many, further places are not watched for unmapped data.
const MAX_PLACES: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PlaceId(usize);

#[derive(Default)]
pub struct Place {
    chain: Vec<usize>,
    /// By element type. `None` for one that is not watched.
    children: Vec<(usize, Option<PlaceId>)>,
    /// Its elements stay in the tree when they end.
    pub is_retained: bool,
    /// The columns whose values stay with them.
    pub kept: Vec<usize>,
    /// For each column, its index in `kept`.
    slots: Vec<Option<usize>>,
    /// The streams that have it as their horizon.
    pub streams: Vec<usize>,
    /// The columns that nothing reads, and in which no value has turned up so far.
    pub unread: Vec<usize>,
}

impl Place {
    pub fn keep(&mut self, column: usize) {
        if self.slots[column].is_none() {
            self.slots[column] = Some(self.kept.len());
            self.kept.push(column);
        }
    }

    #[inline]
    pub fn slot(&self, column: usize) -> Option<usize> {
        self.slots[column]
    }
}

pub struct Places<'a> {
    layout: &'a Layout,
    used: UsedColumns,
    places: Vec<Place>,
}

impl<'a> Places<'a> {
    /// The parent of the roots.
    pub const DOCUMENT: PlaceId = PlaceId(0);

    pub fn new(layout: &'a Layout, plan: &Plan) -> Self {
        Self { layout, used: UsedColumns::of(plan), places: vec![Place::default()] }
    }

    #[inline]
    pub fn get(&self, place: PlaceId) -> &Place {
        &self.places[place.0]
    }

    #[inline]
    pub fn get_mut(&mut self, place: PlaceId) -> &mut Place {
        &mut self.places[place.0]
    }

    /// The place of a child that the plan reaches. All of those are made before a file is read.
    pub fn ensure(&mut self, parent: PlaceId, table: usize) -> PlaceId {
        self.known(parent, table).flatten().unwrap_or_else(|| self.add(parent, table))
    }

    /// The place of an element in a file, unless it is not watched.
    #[inline]
    pub fn find(&mut self, parent: PlaceId, table: usize) -> Option<PlaceId> {
        self.known(parent, table).unwrap_or_else(|| self.discover(parent, table))
    }

    #[inline]
    fn known(&self, parent: PlaceId, table: usize) -> Option<Option<PlaceId>> {
        self.get(parent).children.iter().find(|(own, _)| *own == table).map(|&(_, place)| place)
    }

    #[cold]
    fn discover(&mut self, parent: PlaceId, table: usize) -> Option<PlaceId> {
        let chain = &self.get(parent).chain;
        // A recursive element is followed one level further than the plan reads it.
        if self.places.len() < MAX_PLACES && (!chain.contains(&table) || self.used.reaches(chain)) {
            return Some(self.add(parent, table));
        }
        self.get_mut(parent).children.push((table, None));
        None
    }

    fn add(&mut self, parent: PlaceId, table: usize) -> PlaceId {
        let place = PlaceId(self.places.len());
        let chain = [self.get(parent).chain.as_slice(), &[table]].concat();
        let slots = vec![None; self.layout.tables[table].columns.len()];
        self.places.push(Place { unread: self.used.unread(self.layout, &chain), chain, slots, ..Place::default() });
        self.get_mut(parent).children.push((table, Some(place)));
        place
    }

    /// Where a column's values stand in the document.
    pub fn path(&self, place: PlaceId, column: usize) -> String {
        let chain = &self.get(place).chain;
        let own = chain.last().map(|&table| self.layout.tables[table].columns[column].path());
        self.layout.path(chain) + &own.unwrap_or_default()
    }
}
