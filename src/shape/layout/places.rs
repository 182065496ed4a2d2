//! Finds the places in a document at which an element type has rows of its own main table.

use std::collections::VecDeque;

use super::Layout;

/// Only the difference between one place and several matters.
const MAX_PLACES: usize = 2;

#[derive(Debug, Clone)]
pub struct TablePlace {
    /// The element types from the root down.
    pub chain: Vec<usize>,
    /// The element type whose main table has the parent rows, or `None` for a root.
    pub host: Option<usize>,
}

impl Layout {
    /// For each element type, its first two places, nearest the root first. An element that is always folded has none.
    pub fn places(&self) -> Vec<Vec<TablePlace>> {
        let mut places = vec![Vec::new(); self.tables.len()];
        let mut visits = vec![0; self.tables.len()];
        let of_root = |&root: &usize| (root, TablePlace { chain: vec![root], host: None }, false);
        let mut pending: VecDeque<_> = self.roots.iter().map(of_root).collect();
        while let Some((table, place, is_folded)) = pending.pop_front() {
            if visits[table] < MAX_PLACES {
                visits[table] += 1;
                let host = if is_folded { place.host } else { Some(table) };
                pending.extend(self.tables[table].children.iter().map(|edge| {
                    let chain = [place.chain.as_slice(), &[edge.table]].concat();
                    (edge.table, TablePlace { chain, host }, edge.folded == Some(true))
                }));
            }
            if !is_folded && places[table].len() < MAX_PLACES {
                places[table].push(place);
            }
        }
        places
    }
}
