//! Derives the versions of one key from all observations of it. Everything here is a pure function.
//!
//! Rows are known by their index: a key's stored versions come first, and then its delivered rows.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::store::ledger::observations::GivenNames;
use crate::table::Interval;
use crate::value::Digest;

/// What a row says, apart from its time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowContent {
    /// Covers the values and the descendants in which a change starts a version.
    pub digest: Digest,
    pub scope: Digest,
}

/// A key's state at a moment: it has the content of a row, or with no row it does not exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Observation {
    pub moment: i64,
    pub row: Option<usize>,
    /// The observation is from the current load.
    pub is_new: bool,
}

/// The moments at which each scope was delivered whole.
#[derive(Debug, Default)]
pub struct SnapshotTimes(FxHashMap<Digest, BTreeSet<i64>>);

impl SnapshotTimes {
    pub fn insert(&mut self, scope: Digest, moment: i64) {
        self.0.entry(scope).or_default().insert(moment);
    }

    pub fn contains(&self, scope: &Digest, moment: i64) -> bool {
        self.0.get(scope).is_some_and(|moments| moments.contains(&moment))
    }

    pub fn within(&self, scope: &Digest, interval: Interval) -> impl Iterator<Item = i64> {
        let moments = self.0.get(scope).filter(|_| !interval.is_empty());
        moments.into_iter().flat_map(move |moments| moments.range(interval.from..interval.to).copied())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Digest, i64)> {
        self.0.iter().flat_map(|(&scope, moments)| moments.iter().map(move |&moment| (scope, moment)))
    }
}

/// The moments that the ledger has for one key.
#[derive(Default)]
pub struct KeyMoments {
    pub confirmed: Vec<i64>,
    pub deleted: Vec<i64>,
    /// By moment and load. `None` if that load's row was complete.
    pub partial: BTreeMap<(i64, i64), Option<GivenNames>>,
}

impl KeyMoments {
    /// What the stored observation of a moment has given, if that was a partial row.
    pub fn partial_at(&self, moment: i64) -> Option<&GivenNames> {
        self.partial.range((moment, i64::MIN)..=(moment, i64::MAX)).next_back()?.1.as_ref()
    }
}

/// The observations that gave the stored versions, in time order. `versions` are sorted and do not overlap.
pub fn stored_observations(
    versions: &[Interval],
    contents: &[RowContent],
    recorded: &KeyMoments,
    snapshots: &SnapshotTimes,
) -> Vec<Observation> {
    let row_at = |moment: i64| {
        let index = versions.partition_point(|version| version.from <= moment).checked_sub(1)?;
        versions[index].contains(moment).then_some(index)
    };
    // A confirmation outside every version has been overruled.
    let mut moments: Vec<i64> = recorded.confirmed.iter().copied().filter(|&moment| row_at(moment).is_some()).collect();
    moments.extend(&recorded.deleted);
    for (&version, content) in versions.iter().zip(contents) {
        moments.push(version.from);
        moments.extend(snapshots.within(&content.scope, version));
        // A snapshot ends only a version that is in its scope, so it is not kept as an observation of the key.
        if !version.is_open() && !snapshots.contains(&content.scope, version.to) {
            moments.push(version.to);
        }
    }
    moments.sort_unstable();
    moments.dedup();
    moments.into_iter().map(|moment| Observation { moment, row: row_at(moment), is_new: false }).collect()
}

/// A version, as the observations give it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    pub interval: Interval,
    /// The row that the version starts with.
    pub first_row: usize,
    /// The observations that agree with the version, in time order.
    pub observations: Vec<Observation>,
}

pub struct Timeline<'a> {
    /// In time order, with one for each moment.
    pub observations: &'a [Observation],
    pub contents: &'a [RowContent],
    /// The stored versions.
    pub stored: &'a [Interval],
    /// The earlier snapshots, and those of the current load.
    pub snapshots: [&'a SnapshotTimes; 2],
}

impl Timeline<'_> {
    pub fn segments(&self) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        for (index, &observation) in self.observations.iter().enumerate() {
            let Some(row) = observation.row else { continue };
            let next = self.observations.get(index + 1).map_or(Interval::OPEN, |next| next.moment);
            let to = self.first_snapshot(row, Interval { from: observation.moment + 1, to: next }).unwrap_or(next);
            match segments.last_mut().filter(|last| self.continues(last, observation, row)) {
                Some(last) => {
                    last.interval.to = to;
                    last.observations.push(observation);
                }
                None => segments.push(Segment {
                    interval: Interval { from: observation.moment, to },
                    first_row: row,
                    observations: vec![observation],
                }),
            }
        }
        segments
    }

    /// Between two observations of a key, any snapshot of its scope lacks it.
    fn first_snapshot(&self, row: usize, interval: Interval) -> Option<i64> {
        self.snapshots.iter().filter_map(|snapshots| snapshots.within(&self.contents[row].scope, interval).next()).min()
    }

    fn continues(&self, last: &Segment, observation: Observation, row: usize) -> bool {
        let digest = |row: usize| self.contents[row].digest;
        // Stored neighbours with equal contents differ in something that the feed does not compare, so both stay.
        let next_stored = self.stored.partition_point(|stored| stored.from < observation.moment);
        let is_stored_boundary = next_stored > 0
            && self.stored.get(next_stored).is_some_and(|next| next.from == observation.moment)
            && self.stored[next_stored - 1].to == observation.moment
            && digest(next_stored - 1) == digest(next_stored);
        last.interval.to == observation.moment && digest(last.first_row) == digest(row) && !is_stored_boundary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCOPE: Digest = [0; 16];

    fn content(name: u8) -> RowContent {
        RowContent { digest: [name; 16], scope: SCOPE }
    }

    /// `events` has a character for each moment: a letter for a row, `-` for a delete, and `S` for a snapshot.
    fn versions(events: &str) -> Vec<(char, i64, i64)> {
        let contents: Vec<RowContent> = events.bytes().map(content).collect();
        let mut snapshots = SnapshotTimes::default();
        let mut observations = Vec::new();
        for (index, event) in events.chars().enumerate() {
            match event {
                'S' => snapshots.insert(SCOPE, index as i64),
                _ => observations.push(Observation {
                    moment: index as i64,
                    row: (event != '-').then_some(index),
                    is_new: true,
                }),
            }
        }
        let snapshots = [&SnapshotTimes::default(), &snapshots];
        let segments = Timeline { observations: &observations, contents: &contents, stored: &[], snapshots }.segments();
        let name = |segment: &Segment| char::from(events.as_bytes()[segment.first_row]);
        segments.iter().map(|segment| (name(segment), segment.interval.from, segment.interval.to.min(99))).collect()
    }

    #[test]
    fn equal_neighbours_are_one_version() {
        assert_eq!(versions("aab"), [('a', 0, 2), ('b', 2, 99)]);
        assert_eq!(versions("aba"), [('a', 0, 1), ('b', 1, 2), ('a', 2, 99)]);
    }

    #[test]
    fn delete_or_snapshot_closes_a_version_until_the_next_row() {
        assert_eq!(versions("-a--a"), [('a', 1, 2), ('a', 4, 99)]);
        assert_eq!(versions("SaSSaS"), [('a', 1, 2), ('a', 4, 5)]);
    }

    #[test]
    fn stored_versions_give_their_starts_ends_and_confirmations() {
        let stored = [Interval { from: 1, to: 5 }, Interval { from: 7, to: 9 }];
        let recorded = KeyMoments { confirmed: vec![3, 6], deleted: vec![0], ..KeyMoments::default() };
        let mut snapshots = SnapshotTimes::default();
        snapshots.insert(SCOPE, 8);
        snapshots.insert(SCOPE, 9);
        let observations = stored_observations(&stored, &[content(1), content(2)], &recorded, &snapshots);
        let found: Vec<_> = observations.iter().map(|observation| (observation.moment, observation.row)).collect();
        assert_eq!(found, [(0, None), (1, Some(0)), (3, Some(0)), (5, None), (7, Some(1)), (8, Some(1))]);
    }
}
