//! Shredders for the pieces of a file, and how their rows join the file's.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Blueprint, Placement, Shredder};
use crate::read::model::{Element, ElementId, Process};
use crate::read::validate::{Findings, Frame, Standing};
use crate::read::xml::{Divisible, Piece, Stop, Tag};
use crate::shape::account::Account;
use crate::shape::layout::ElementRow;
use crate::shape::map::row::Record;
use crate::shape::map::{MappedPiece, MapperSeed};
use crate::shape::shift::Shift;
use crate::shape::shred::batches::{ForkRows, RowPlace};
use crate::shape::shred::binding::Bindings;
use crate::shape::shred::folder::Folder;
use crate::shape::sink::{NoOutlet, lasting};

pub struct Seed<'a> {
    blueprint: Blueprint<'a>,
    bindings: Bindings<'a>,
    /// The element whose children the pieces are, and how many are open with it.
    parent: (Frame<'a>, Placement),
    depth: usize,
    /// The table and the id of each open row.
    rows: Vec<(usize, i64)>,
    folder: Option<Folder<'a>>,
    mapper: Option<MapperSeed<'a>>,
    member: Option<String>,
    is_fatal: bool,
    load_id: i64,
    first_id: i64,
    records: u64,
}

/// The declared elements at the top of a piece. Only the whole file's shredder can check their order and count them.
pub(super) struct Tops {
    depth: usize,
    elements: Vec<Top>,
}

struct Top {
    /// Its index among the children of the parent's type.
    child: usize,
    declaration: ElementId,
    row: Option<RowPlace>,
}

pub struct ForkedPiece {
    tops: Vec<Top>,
    rows: ForkRows,
    mapped: Option<MappedPiece>,
    findings: Findings,
    account: Account,
    records: u64,
    set_aside: RoaringTreemap,
}

impl<'a> Seed<'a> {
    fn fork(&self) -> Option<Shredder<'a>> {
        let mapper = match &self.mapper {
            Some(seed) => Some(seed.fork()?),
            None => None,
        };
        let mut fork = Shredder::of_parts(self.blueprint, self.bindings.clone(), mapper, lasting(NoOutlet));
        fork.frames.resize_with(self.depth - 1, Default::default);
        fork.frames.push((self.parent.0.for_children()?, self.parent.1));
        fork.store.rows.extend(self.rows.iter().map(|&(table, id)| ElementRow { table, id, ..ElementRow::default() }));
        (fork.depth, fork.store.depth) = (self.depth, self.rows.len());
        (fork.load_id, fork.records) = (self.load_id, self.records);
        fork.piece = Some(Tops { depth: self.depth, elements: Vec::new() });

        let batches = &mut fork.store.batches;
        (batches.ids, batches.is_fork) = (self.first_id..i64::MAX, true);
        batches.folder = self.folder.as_ref().map(|folder| folder.fork(self.rows.len()));
        fork.observer.record = Record::Before(self.records + 1);
        fork.observer.account.member = self.member.as_deref().map(Arc::from);
        (fork.validator.findings.member, fork.validator.findings.is_fatal) = (self.member.clone(), self.is_fatal);
        Some(fork)
    }
}

impl<'a> Shredder<'a> {
    #[inline]
    pub(super) fn is_at_top_of_piece(&self) -> bool {
        self.piece.as_ref().is_some_and(|tops| tops.depth == self.depth)
    }

    /// `None` unless the element is plainly in order, as far as the fork can tell.
    pub(super) fn admit_top(&mut self, tag: &Tag<'_>) -> Option<(Standing, Option<&'a Element>, Process)> {
        let (parent, _) = &mut self.frames[self.depth - 1];
        if parent.typed.is_none() {
            return Some((Standing::Other, None, Process::Skip));
        }
        let child = parent.child_named(tag, self.validator.rules.ignore_namespaces)?;
        let (declaration, ordinal) = parent.admit_in_order(child)?;
        self.piece.as_mut()?.elements.push(Top { child, declaration, row: None });
        Some((Standing::Declared { child, ordinal }, Some(self.validator.model.element(declaration)), Process::Strict))
    }

    /// Whether the element that has just started at the top of a piece has values for a row around the piece.
    pub(super) fn fills_outer_row(&self) -> bool {
        let Placement { link, is_extra, .. } = self.frames[self.depth - 1].1;
        let is_folded = |folder: &Folder<'_>| link.row.is_some() && folder.is_folded(self.store.depth - 1);
        is_extra || link.column.is_some() || self.store.batches.folder.as_ref().is_some_and(is_folded)
    }

    /// The row with this id has just been closed.
    pub(super) fn note_top_row(&mut self, id: i64) {
        if let Some(top) = self.piece.as_mut().and_then(|tops| tops.elements.last_mut()) {
            top.row = self.store.batches.last_row(self.store.rows[self.store.depth].table, id);
        }
    }

    /// Checks the order of a piece's elements in their parent, and gives their rows their positions.
    fn admit_tops(&mut self, part: &mut ForkedPiece) -> Option<()> {
        let (parent, _) = self.frames[..self.depth].last_mut()?;
        let mut trial = parent.for_children()?;
        for top in &part.tops {
            let (_, ordinal) = trial.admit_in_order(top.child).filter(|&(own, _)| own == top.declaration)?;
            top.row.into_iter().for_each(|row| part.rows.set_position(row, ordinal));
        }
        parent.follow(trial);
        Some(())
    }
}

impl<'a> Divisible for Shredder<'a> {
    type Seed = Seed<'a>;
    type Outcome = ForkedPiece;

    fn seed(&mut self) -> Option<Seed<'a>> {
        if self.only_records.is_some() || self.store.batches.is_fork {
            return None;
        }
        let (parent, target) = self.frames[..self.depth].last()?;
        let Findings { member, is_fatal, .. } = &self.validator.findings;
        let mapper = match self.observer.mapper.as_ref().filter(|_| !is_fatal) {
            Some(mapper) => Some(mapper.seed()?),
            None => None,
        };
        Some(Seed {
            parent: (parent.for_children()?, *target),
            blueprint: self.blueprint,
            bindings: self.store.bindings.clone(),
            depth: self.depth,
            rows: self.store.rows[..self.store.depth].iter().map(|row| (row.table, row.id)).collect(),
            folder: self.store.batches.folder.as_ref().map(|folder| folder.fork(self.store.depth)),
            mapper,
            member: member.clone(),
            is_fatal: *is_fatal,
            load_id: self.load_id,
            first_id: self.store.batches.ids.start,
            records: self.records,
        })
    }

    fn read_piece(seed: &Seed<'a>, piece: &mut Piece<'_, '_>) -> Option<ForkedPiece> {
        let mut fork = seed.fork()?;
        piece.read(&mut fork)?;
        let findings = fork.validator.findings;
        // The problem that fails a file changes how all that follows is read.
        if findings.is_fatal != seed.is_fatal || findings.warnings.is_full() {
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
            account: fork.observer.account,
            records: fork.records - seed.records,
            set_aside: fork.set_aside,
        })
    }

    fn splice(&mut self, seed: &Seed<'a>, mut part: ForkedPiece) -> Result<bool, Stop> {
        if !self.store.batches.has_ids_for(&part.rows) || self.admit_tops(&mut part).is_none() {
            return Ok(false);
        }
        let records = Shift::new(seed.records.cast_signed() + 1, self.records.cast_signed() + 1);
        self.records += part.records;
        self.observer.record = Record::Before(self.records + 1);
        self.set_aside.extend(part.set_aside.iter().map(|ordinal| records.ordinal(ordinal)));

        let findings = &mut self.validator.findings;
        findings.problems.extend(part.findings.problems);
        part.findings.warnings.into_list().into_iter().for_each(|warning| findings.warnings.add(warning));
        self.observer.account.splice(part.account, records)?;

        self.store.batches.splice(part.rows, records);
        if let Some((mapper, piece)) = self.observer.mapper.as_mut().zip(part.mapped) {
            mapper.splice(piece, records, self.store.batches.sink)?;
        }
        self.store.batches.send_full()?;
        Ok(true)
    }
}
