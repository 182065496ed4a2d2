//! What the samples show of the values in one place.

use crate::read::infer::Kind;

#[derive(Debug, Clone, Copy, Default)]
pub struct Values {
    kind: Option<Kind>,
    /// In characters.
    pub longest: usize,
}

impl Values {
    pub fn note(&mut self, text: &str) {
        if text.len() > self.longest {
            self.longest = self.longest.max(text.chars().count());
        }
        Kind::note(&mut self.kind, text);
    }

    /// For values with this local name.
    pub fn kind(&self, name: &str) -> Kind {
        self.kind.map_or(Kind::Text, |kind| kind.under_name(name))
    }

    /// At least twice the longest value, rounded up to 10, 20, 50, 100 and so on.
    pub fn max_length(&self) -> usize {
        let mut steps = (1..18_u32)
            .flat_map(|power| [1, 2, 5].map(|digit: usize| digit.saturating_mul(10_usize.saturating_pow(power))));
        steps.find(|&length| length >= 2 * self.longest).unwrap_or(usize::MAX)
    }
}
