//! Finds the item that fails a batch by retrying the batch in halves.

use std::ops::Range;

use crate::error::{Error, Result};

/// What follows an attempt at a part of the batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bisection {
    /// The part is finished, so continue with the next part.
    Continue,
    /// The rest of the batch is left as it is.
    Stop,
    /// Try each half of the part. Not allowed for a single item.
    Halve,
    /// Try the items before this index, and then the rest.
    SplitAt(usize),
}

/// Tries a batch of `count` items as a whole, and its parts as `attempt` asks. Parts come in the order of the batch.
pub fn bisect(count: usize, mut attempt: impl FnMut(Range<usize>) -> Result<Bisection>) -> Result<()> {
    let mut parts = Vec::from_iter(std::iter::once(0..count));
    while let Some(part) = parts.pop() {
        let middle = match attempt(part.clone())? {
            Bisection::Continue => continue,
            Bisection::Stop => break,
            _ if part.len() < 2 => return Err(Error::internal("a batch of one is to be split")),
            Bisection::Halve => part.start.midpoint(part.end),
            Bisection::SplitAt(index) => index.clamp(part.start + 1, part.end - 1),
        };
        parts.extend([middle..part.end, part.start..middle]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_item_ends_up_alone_and_the_order_is_kept() {
        let mut settled = Vec::new();
        let attempt = |part: Range<usize>| {
            if part.contains(&5) && part.len() > 1 {
                return Ok(Bisection::Halve);
            }
            settled.push(part);
            Ok(Bisection::Continue)
        };
        bisect(8, attempt).unwrap();
        assert_eq!(settled, [0..4, 4..5, 5..6, 6..8]);
    }
}
