//! Which archive member a mapped row is from.

use crate::value::{Rows, Value};

/// Each row has a load's id, the lowest key of a member's elements, and its name. They rise in that order.
pub struct Members(pub Rows);

impl Members {
    pub fn none() -> Self {
        Self(Rows::new(3))
    }

    /// That of the element with a key. NULL if its file is no archive.
    pub fn name(&self, load_id: i64, key: i64) -> Value<'_> {
        let (mut low, mut high) = (0, self.0.len());
        while low < high {
            let middle = low.midpoint(high);
            let member = self.0.row(middle);
            if (member.integer(0), member.integer(1)) <= (load_id, key) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let last = low.checked_sub(1).map(|index| self.0.row(index));
        last.filter(|member| member.integer(0) == load_id).map(|member| member.get(2)).into()
    }
}
