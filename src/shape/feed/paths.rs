//! Parses the absolute paths of `from`, `ignore`, `payload` and `embedded`.

use super::FeedFile;
use crate::problem::Quoted;
use crate::read::xml::{HostPath, PayloadStep};
use crate::shape::xpath::{Expr, NodeKind, PathPattern, PatternStep, Reach};

#[derive(Debug, Clone)]
pub struct AbsolutePath {
    pub expression: Expr,
    /// The patterns of the nodes that the path can select.
    pub patterns: Vec<PathPattern>,
}

impl AbsolutePath {
    pub fn parse(text: &str, file: &FeedFile) -> Result<Self, String> {
        let expression = file.expression(text)?;
        let patterns = Reach::default().add_selection(&expression).map_err(|mistake| mistake.describe(text))?;
        if !expression.is_absolute() || !expression.selects_nodes() || patterns.is_empty() {
            return Err(not_absolute(text));
        }
        Ok(Self { expression, patterns })
    }

    pub fn of_elements(text: &str, file: &FeedFile) -> Result<Self, String> {
        Some(Self::parse(text, file)?).filter(Self::selects_elements).ok_or_else(|| not_absolute(text))
    }

    fn selects_elements(&self) -> bool {
        self.patterns.iter().all(|pattern| pattern.kind() == Some(NodeKind::Element))
    }

    pub(super) fn for_ignore(text: &str, file: &FeedFile) -> Result<Self, String> {
        let is_usable = |path: &Self| path.selects_elements() || path.expression.is_pattern();
        let refusal = || format!("{} has a test, and so must select elements", Quoted(text));
        Some(Self::parse(text, file)?).filter(is_usable).ok_or_else(refusal)
    }

    pub(super) fn for_payload(text: &str, file: &FeedFile) -> Result<Vec<Vec<PayloadStep>>, String> {
        let path = Self::of_elements(text, file)?;
        if !path.expression.is_pattern() || path.patterns.iter().any(|pattern| pattern.0[0].is_deep) {
            return Err(format!("{} must start with the envelope's name, and go down with no tests", Quoted(text)));
        }
        Ok(path.into_steps().collect())
    }

    pub(super) fn for_embedded(text: &str, file: &FeedFile) -> Result<Vec<HostPath>, String> {
        let path = Self::of_elements(text, file)?;
        if !path.expression.is_pattern() {
            return Err(format!("{} must go down by names alone, with no tests", Quoted(text)));
        }
        Ok(path.into_steps().map(HostPath).collect())
    }

    fn into_steps(self) -> impl Iterator<Item = Vec<PayloadStep>> {
        let step =
            |PatternStep { is_deep, test, .. }| PayloadStep { is_deep, namespace: test.namespace, local: test.local };
        self.patterns.into_iter().map(move |pattern| pattern.0.into_iter().map(step).collect())
    }
}

fn not_absolute(text: &str) -> String {
    format!("{} is not an absolute element path, such as /orders/order or //order", Quoted(text))
}
