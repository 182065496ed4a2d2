//! Finds the archive member that a mapped row is from.

use crate::value::{Rows, Value};

/// Each row has a load's id, the lowest key of a member's elements, and the member's name. Sorted by id and key.
#[derive(Clone)]
pub struct Members(pub Rows);

impl Members {
    pub fn none() -> Self {
        Self(Rows::new(3))
    }

    /// The name of the member that holds the element with this key. NULL if the file is no archive.
    pub fn name(&self, load_id: i64, key: i64) -> Value<'_> {
        let mut low = 0;
        let mut high = self.0.len();
        while low < high {
            let middle = low.midpoint(high);
            let member = self.0.row(middle);
            if (member.get(0).as_integer(), member.get(1).as_integer()) <= (Some(load_id), Some(key)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let last = low.checked_sub(1).map(|index| self.0.row(index));
        last.filter(|member| member.get(0).as_integer() == Some(load_id)).map(|member| member.get(2)).into()
    }
}
