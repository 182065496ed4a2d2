//! Assigns a key's versions to its stored rows, so that as many rows as possible keep their ids and their contents.

use super::timeline::{RowContent, Segment};
use crate::table::Interval;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// This stored row has the version's content already, and at most its bounds change.
    Keep(usize),
    /// This stored row is no longer needed for its content, and takes the version's.
    Refill(usize),
    Insert,
}

/// `stored` are the intervals of the stored rows. Also returns the stored rows that are left over, of which there are
/// none if any version is inserted.
pub fn place(segments: &[Segment], stored: &[Interval], contents: &[RowContent]) -> (Vec<Placement>, Vec<usize>) {
    let mut is_free = vec![true; stored.len()];
    let mut placements = vec![Placement::Insert; segments.len()];
    // No start passes from one row to another, which a unique index on it would refuse.
    for (placement, segment) in placements.iter_mut().zip(segments) {
        if let Ok(row) = stored.binary_search_by_key(&segment.interval.from, |stored| stored.from) {
            is_free[row] = false;
            let is_equal = contents[row] == contents[segment.first_row];
            *placement = if is_equal { Placement::Keep(row) } else { Placement::Refill(row) };
        }
    }
    for (placement, segment) in
        placements.iter_mut().zip(segments).filter(|(placement, _)| **placement == Placement::Insert)
    {
        let mut rows = segment.observations.iter().filter_map(|observation| observation.row);
        if let Some(row) = rows.find(|&row| is_free.get(row) == Some(&true)) {
            is_free[row] = false;
            *placement = Placement::Keep(row);
        }
    }
    let free: Vec<usize> = (0..stored.len()).filter(|&row| is_free[row]).collect();
    for (placement, row) in placements.iter_mut().filter(|placement| **placement == Placement::Insert).zip(free) {
        is_free[row] = false;
        *placement = Placement::Refill(row);
    }
    (placements, (0..stored.len()).filter(|&row| is_free[row]).collect())
}

#[cfg(test)]
mod tests {
    use super::super::timeline::Observation;
    use super::Placement::{Insert, Keep, Refill};
    use super::*;

    /// Each version is given as its start and its rows. The stored rows start at 0, 10 and 20, and later rows are new.
    /// Row 5 equals row 1.
    fn placed(versions: &[(i64, &[usize])]) -> (Vec<Placement>, Vec<usize>) {
        let segment = |&(from, rows): &(i64, &[usize])| Segment {
            interval: Interval { from, to: from + 1 },
            first_row: rows[0],
            observations: rows
                .iter()
                .map(|&row| Observation { moment: from, row: Some(row), is_new: row > 2 })
                .collect(),
        };
        place(
            &versions.iter().map(segment).collect::<Vec<Segment>>(),
            &[0, 10, 20].map(|from| Interval { from, to: from + 10 }),
            &[0, 1, 2, 3, 4, 1].map(|content| RowContent { digest: [content; 16], scope: [0; 16] }),
        )
    }

    #[test]
    fn split_version_keeps_its_row_for_the_first_part() {
        let versions: [(i64, &[usize]); 5] = [(0, &[0]), (3, &[3]), (6, &[0]), (10, &[1]), (15, &[4, 2])];
        assert_eq!(placed(&versions), (vec![Keep(0), Insert, Insert, Keep(1), Keep(2)], vec![]));
    }

    #[test]
    fn correction_refills_the_row_with_its_start() {
        let versions: [(i64, &[usize]); 4] = [(0, &[0]), (5, &[3]), (10, &[4]), (20, &[2])];
        assert_eq!(placed(&versions), (vec![Keep(0), Insert, Refill(1), Keep(2)], vec![]));
    }

    #[test]
    fn row_that_is_sent_again_keeps_its_version() {
        assert_eq!(placed(&[(0, &[0]), (10, &[5]), (20, &[2])]), (vec![Keep(0), Keep(1), Keep(2)], vec![]));
    }

    #[test]
    fn corrected_version_resumes_in_a_new_row() {
        assert_eq!(
            placed(&[(0, &[3]), (5, &[0]), (10, &[1]), (20, &[2])]),
            (vec![Refill(0), Insert, Keep(1), Keep(2)], vec![])
        );
    }

    #[test]
    fn merged_versions_leave_rows_over() {
        assert_eq!(placed(&[(0, &[0, 3, 2])]), (vec![Keep(0)], vec![1, 2]));
    }
}
