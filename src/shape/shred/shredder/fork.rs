//! Forks shredders for the pieces of a file, and splices their rows into the file's.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::sites::Site;
use super::{ElementTarget, ShredConfig, Shredder};
use crate::read::model::{Element, ElementId, ProcessContents};
use crate::read::validate::{ElementFrame, ElementRole, Findings, KeyTracker};
use crate::read::xml::{ParallelHandler, PathMemo, Piece, Stop, Tag};
use crate::shape::account::ValueCounter;
use crate::shape::layout::ElementRow;
use crate::shape::map::row::Record;
use crate::shape::map::{MappedPiece, MapperSeed};
use crate::shape::shift::Shift;
use crate::shape::shred::batches::{ForkRows, PositionCell};
use crate::shape::shred::binding::Bindings;
use crate::shape::shred::folder::RowFolder;
use crate::shape::sink::{ForkSink, leak_sink};

pub struct ShredderSeed<'a> {
    config: ShredConfig<'a>,
    bindings: Bindings<'a>,
    sites: PathMemo<Site<'a>>,
    /// The element whose children the pieces are. `depth` counts it and its ancestors.
    parent: (ElementFrame<'a>, ElementTarget),
    depth: usize,
    /// The table and the id of each open row.
    rows: Vec<(usize, i64)>,
    folder: Option<RowFolder<'a>>,
    mapper: Option<MapperSeed<'a>>,
    member: Option<String>,
    is_fatal: bool,
    notes_row_keys: bool,
    is_for_keys_only: bool,
    keys: Option<KeyTracker<'a>>,
    load_id: i64,
    first_id: i64,
    records: u64,
}

/// The declared top-level elements of a piece. Only the whole file's shredder can check their order and count them.
pub(super) struct TopElements {
    depth: usize,
    elements: Vec<TopElement>,
}

struct TopElement {
    /// The element's index among the children of the parent's type.
    child: usize,
    declaration: ElementId,
    row: Option<PositionCell>,
}

pub struct ForkedPiece<'a> {
    tops: Vec<TopElement>,
    rows: ForkRows,
    mapped: Option<MappedPiece>,
    findings: Findings,
    keys: Option<Box<KeyTracker<'a>>>,
    account: ValueCounter,
    records: u64,
    rejected: RoaringTreemap,
}

impl<'a> ShredderSeed<'a> {
    fn fork(&self) -> Option<Shredder<'a>> {
        let mapper = match &self.mapper {
            Some(seed) => Some(seed.fork()?),
            None => None,
        };
        let mut fork = Shredder::from_parts(self.config, self.bindings.clone(), mapper, leak_sink(ForkSink));
        fork.frames.resize_with(self.depth - 1, Default::default);
        fork.frames.push((self.parent.0.for_children()?, self.parent.1));
        fork.store.rows.extend(self.rows.iter().map(|&(table, id)| ElementRow { table, id, ..ElementRow::default() }));
        fork.sites = self.sites.clone();
        fork.depth = self.depth;
        fork.store.depth = self.rows.len();
        fork.load_id = self.load_id;
        fork.records = self.records;
        fork.piece = Some(TopElements { depth: self.depth, elements: Vec::new() });

        let batches = &mut fork.store.batches;
        batches.ids = self.first_id..i64::MAX;
        batches.is_fork = true;
        batches.folder = self.folder.as_ref().map(|folder| folder.fork(self.rows.len()));
        fork.observer.record = Record::Before(self.records + 1);
        fork.observer.account.member = self.member.as_deref().map(Arc::from);
        fork.validator.findings.member = self.member.clone();
        fork.validator.findings.is_fatal = self.is_fatal;
        fork.validator.findings.is_for_keys_only = self.is_for_keys_only;
        fork.validator.keys = self.keys.as_ref().map(|keys| Box::new(keys.fork()));
        Some(fork)
    }
}

impl<'a> Shredder<'a> {
    #[inline]
    pub(super) fn is_at_top_of_piece(&self) -> bool {
        self.piece.as_ref().is_some_and(|tops| tops.depth == self.depth)
    }

    /// Returns `None` unless the fork can tell that the element is in a valid order.
    pub(super) fn admit_top(&mut self, tag: &Tag<'_>) -> Option<(ElementRole, Option<&'a Element>, ProcessContents)> {
        let (parent, _) = &mut self.frames[self.depth - 1];
        if parent.typed.is_none() {
            return Some((ElementRole::Other, None, ProcessContents::Skip));
        }
        let child = parent.child_named(tag, self.validator.rules.ignore_namespaces)?;
        let (declaration, ordinal) = parent.admit_in_order(child)?;
        self.piece.as_mut()?.elements.push(TopElement { child, declaration, row: None });
        Some((
            ElementRole::Declared { child, ordinal },
            Some(self.validator.model.element(declaration)),
            ProcessContents::Strict,
        ))
    }

    /// Whether the top-level element that has just started has values for a row outside the piece.
    pub(super) fn fills_outer_row(&self) -> bool {
        let ElementTarget { link, is_extra, .. } = self.frames[self.depth - 1].1;
        let is_folded = |folder: &RowFolder<'_>| link.row.is_some() && folder.is_folded(self.store.depth - 1);
        is_extra || link.column.is_some() || self.store.batches.folder.as_ref().is_some_and(is_folded)
    }

    /// Call after closing the row with this id.
    pub(super) fn note_top_row(&mut self, id: i64) {
        if let Some(top) = self.piece.as_mut().and_then(|tops| tops.elements.last_mut()) {
            top.row = self.store.batches.last_row(self.store.rows[self.store.depth].table, id);
        }
    }

    /// Checks the order of a piece's elements in their parent, and sets the positions of their rows.
    fn admit_tops(&mut self, piece: &mut ForkedPiece<'a>) -> Option<()> {
        let (parent, _) = self.frames[..self.depth].last_mut()?;
        let mut trial = parent.for_children()?;
        for top in &piece.tops {
            let (_, ordinal) = trial.admit_in_order(top.child).filter(|&(found, _)| found == top.declaration)?;
            if let Some(cell) = top.row {
                piece.rows.set_position(cell, ordinal);
            }
        }
        parent.adopt_children(trial);
        Some(())
    }
}

impl<'a> ParallelHandler for Shredder<'a> {
    type Seed = ShredderSeed<'a>;
    type Outcome = ForkedPiece<'a>;

    fn seed(&mut self) -> Option<ShredderSeed<'a>> {
        if self.only_records.is_some() || self.store.batches.is_fork {
            return None;
        }
        // Only this shredder knows the open rows, whose keys the problems are to be given.
        if self.notes_row_keys && !self.validator.findings.is_empty() {
            return None;
        }
        let (parent, target) = self.frames[..self.depth].last()?;
        let Findings { member, is_fatal, is_for_keys_only, .. } = &self.validator.findings;
        let mapper = match &self.observer.mapper {
            Some(mapper) if !is_fatal => Some(mapper.seed()?),
            _ => None,
        };
        Some(ShredderSeed {
            parent: (parent.for_children()?, *target),
            config: self.config,
            bindings: self.store.bindings.clone(),
            sites: self.sites.clone(),
            depth: self.depth,
            rows: self.store.rows[..self.store.depth].iter().map(|row| (row.table, row.id)).collect(),
            folder: self.store.batches.folder.as_ref().map(|folder| folder.fork(self.store.depth)),
            mapper,
            member: member.clone(),
            is_fatal: *is_fatal,
            notes_row_keys: self.notes_row_keys,
            is_for_keys_only: *is_for_keys_only,
            keys: self.validator.keys.as_ref().map(|keys| keys.fork()),
            load_id: self.load_id,
            first_id: self.store.batches.ids.start,
            records: self.records,
        })
    }

    fn read_piece(seed: &ShredderSeed<'a>, piece: &mut Piece<'_, '_>) -> Option<ForkedPiece<'a>> {
        let mut fork = seed.fork()?;
        piece.read(&mut fork)?;
        let findings = fork.validator.findings;
        // A fatal problem changes how the rest of the file is read.
        if findings.is_fatal != seed.is_fatal
            || findings.warnings.is_full()
            || (seed.notes_row_keys && !findings.is_empty())
        {
            return None;
        }
        let mapped = match fork.observer.mapper {
            Some(mapper) => Some(mapper.into_piece()?),
            None => None,
        };
        Some(ForkedPiece {
            tops: fork.piece?.elements,
            rows: fork.store.batches.take_all(seed.first_id)?,
            mapped,
            findings,
            keys: fork.validator.keys,
            account: fork.observer.account,
            records: fork.records - seed.records,
            rejected: fork.rejected,
        })
    }

    fn splice(&mut self, seed: &ShredderSeed<'a>, mut piece: ForkedPiece<'a>) -> Result<bool, Stop> {
        let trackers = self.validator.keys.as_ref().zip(piece.keys.as_ref());
        let keys_agree = trackers.is_none_or(|(keys, forked)| keys.can_splice(forked));
        if !keys_agree || !self.store.batches.has_ids_for(&piece.rows) || self.admit_tops(&mut piece).is_none() {
            return Ok(false);
        }
        let records = Shift::new(seed.records.cast_signed() + 1, self.records.cast_signed() + 1);
        self.records += piece.records;
        self.observer.record = Record::Before(self.records + 1);
        self.rejected.extend(piece.rejected.iter().map(|ordinal| records.ordinal(ordinal)));

        self.validator.findings.absorb(piece.findings);
        if let Some((keys, forked)) = self.validator.keys.as_mut().zip(piece.keys) {
            keys.splice(*forked)?;
        }
        self.observer.account.splice(piece.account, records)?;

        if let Some(row) = self.store.innermost_mut() {
            row.has_child_rows |= !piece.tops.is_empty();
        }
        self.store.batches.splice(piece.rows, records);
        if let Some((mapper, mapped)) = self.observer.mapper.as_mut().zip(piece.mapped) {
            mapper.splice(mapped, records, self.store.batches.sink)?;
        }
        self.store.batches.send_full()?;
        Ok(true)
    }
}
