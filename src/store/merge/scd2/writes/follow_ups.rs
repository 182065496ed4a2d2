//! Notes what the facts and the ledger must learn of a key's new versions.

use super::VersionWriter;
use crate::error::Result;
use crate::store::ledger::observations::ObservationKind;
use crate::store::merge::scd2::contents::bitmap_id;
use crate::store::merge::scd2::key_history::{KeyHistory, stored};
use crate::store::merge::scd2::placement::Placement;
use crate::store::merge::scd2::timeline::{KeyMoments, Observation, Segment};
use crate::table::Interval;
use crate::value::Digest;

impl VersionWriter<'_, '_> {
    pub(super) fn note_changed_key(&mut self, history: &KeyHistory<'_>, segments: &[Segment]) -> Result<()> {
        if !self.has_facts {
            return Ok(());
        }
        let is_unchanged = |(index, (segment, stored)): &(usize, (&Segment, &Interval))| {
            segment.interval == **stored && history.contents[segment.first_row] == history.contents[*index]
        };
        let mut overwritten = |row: usize| self.overwritten.of_row(history.values.row(row));
        let is_overwritten = history.latest.is_some_and(|latest| overwritten(latest) != overwritten(0));
        let unchanged = segments.iter().zip(&history.intervals).enumerate().take_while(is_unchanged).count();
        // A version's start stays where only its end moves. A first version also answers for earlier times.
        let since = match (segments.get(unchanged), history.intervals.get(unchanged)) {
            _ if is_overwritten => i64::MIN,
            (Some(new), Some(old))
                if new.interval.from == old.from && history.contents[new.first_row] == history.contents[unchanged] =>
            {
                new.interval.to.min(old.to)
            }
            _ if unchanged == 0 => i64::MIN,
            _ => segments[unchanged - 1].interval.to,
        };
        let key = self.sorted_key.iter().map(|&column| history.cause.0.get(column));
        self.changes.changed_keys.push(key, (!history.stored.is_empty()).then_some(since))
    }

    /// Records the observations that the versions will not show, unless the ledger has them already.
    pub(super) fn record(
        &mut self,
        key: Digest,
        history: &KeyHistory<'_>,
        segments: &[Segment],
        placements: &[Placement],
        recorded: &KeyMoments,
    ) -> Result<()> {
        for (segment, placement) in segments.iter().zip(placements) {
            let id = if let Placement::Keep(row) = *placement {
                bitmap_id(history.stored_output(row, stored::ID))
            } else {
                None
            };
            // A stored row's start, and the confirmations of its id, are lost if it is not kept as it was.
            let is_new = |observation: &&Observation| match observation.row {
                Some(row) if !observation.is_new => {
                    *placement != Placement::Keep(row) || history.intervals[row].from == observation.moment
                }
                _ => true,
            };
            for observation in segment.observations.iter().skip(1).filter(is_new) {
                if !id.is_some_and(|id| self.observations.confirm_id(id, observation.moment)) {
                    self.observations.add(ObservationKind::Confirmed, key, observation.moment)?;
                }
            }
        }
        for (moment, given) in &history.partial {
            self.observations.add_partial(key, *moment, given.as_ref())?;
        }
        for observation in history.observations.iter().filter(|observation| observation.row.is_none()) {
            let is_shown =
                !observation.is_new && segments.iter().any(|segment| segment.interval.to == observation.moment);
            if !is_shown && !recorded.deleted.contains(&observation.moment) {
                self.observations.add(ObservationKind::Deleted, key, observation.moment)?;
            }
        }
        Ok(())
    }
}
