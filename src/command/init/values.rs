//! Statistics on the sample values of one attribute or element.

use crate::read::infer::ValueKind;
use crate::value::NullValues;

#[derive(Debug, Clone, Copy, Default)]
pub struct ValueStats {
    kind: Option<ValueKind>,
    /// The length of the longest value, in characters.
    pub longest: usize,
}

impl ValueStats {
    pub fn note(&mut self, text: &str, null_values: &NullValues) {
        if text.len() > self.longest {
            self.longest = self.longest.max(text.chars().count());
        }
        if !null_values.contains(text) {
            ValueKind::note(&mut self.kind, text);
        }
    }

    /// The inferred type, given the local name of the attribute or element.
    pub fn kind(&self, name: &str) -> ValueKind {
        self.kind.map_or(ValueKind::Text, |kind| kind.under_name(name))
    }

    /// At least twice the longest value, rounded up to 10, 20, 50, 100 and so on.
    pub fn max_length(&self) -> usize {
        let mut steps = (1..18_u32)
            .flat_map(|power| [1, 2, 5].map(|digit: usize| digit.saturating_mul(10_usize.saturating_pow(power))));
        steps.find(|&length| length >= 2 * self.longest).unwrap_or(usize::MAX)
    }
}
