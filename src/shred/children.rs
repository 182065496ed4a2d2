//! Checks the order and number of one element's children, and reports each fault once.
//!
//! After the first child out of order the order is no longer followed. What went wrong is said
//! when the element ends, since only then is it known whether a child is missing or misplaced.

use super::findings::Findings;
use crate::model::{ContentModel, ElementId, Matcher, Process};
use crate::problem::{Position, Problem, Violation, some_of};
use crate::xml::Tag;

pub enum Match {
    /// The child's index in the content model, its declaration, and its place among those of its name.
    Declared {
        child: usize,
        element: ElementId,
        ordinal: u32,
    },
    Wildcard(Process),
    Unknown,
}

#[derive(Debug, Default)]
pub struct Children {
    matcher: Matcher,
    counts: Vec<u32>,
    last: usize,
    /// A child has come too often, which leaves its companions out of place too.
    is_overfull: bool,
    /// The first child that could not stand where it does.
    misplaced: Option<Box<Problem>>,
}

impl Children {
    pub fn reset(&mut self, content: &ContentModel) {
        self.matcher.reset();
        self.counts.clear();
        self.counts.resize(content.children.len(), 0);
        (self.last, self.is_overfull, self.misplaced) = (0, false, None);
    }

    #[inline]
    pub fn admit(
        &mut self,
        content: &ContentModel,
        tag: &Tag<'_>,
        ignore_namespaces: bool,
        path: &str,
        findings: &mut Findings<'_>,
    ) -> Match {
        let named = content.find(tag.namespace, tag.local, self.last).or_else(|| {
            let alike = if ignore_namespaces { content.with_local_name(tag.local) } else { &[] };
            let comes_next = |&child: &usize| {
                content.children[child].places.iter().any(|&(node, _)| self.matcher.allows(content, node))
            };
            alike.iter().copied().find(comes_next).or(alike.first().copied())
        });
        if let Some(child) = named.filter(|_| self.misplaced.is_none())
            && let Some(place) =
                self.matcher.step(content, content.children[child].places.iter().map(|&(node, _)| node))
        {
            return self.count(content, child, place);
        }
        let mut wildcards = content.wildcards.iter().filter(|(_, wildcard)| wildcard.allows(tag.namespace));
        if self.misplaced.is_none()
            && let Some(index) = self.matcher.step(content, wildcards.clone().map(|&(node, _)| node))
        {
            return wildcards.nth(index).map_or(Match::Unknown, |(_, wildcard)| Match::Wildcard(wildcard.process));
        }
        let has_room = |&child: &usize| self.counts[child] < content.children[child].occurs.max;
        let found = match (named, wildcards.next()) {
            (Some(child), _) if has_room(&child) => self.count(content, child, 0),
            (_, Some((_, wildcard))) => Match::Wildcard(wildcard.process),
            (Some(child), None) => return self.surplus(content, child, tag.position, path, findings),
            (None, None) => return Match::Unknown,
        };
        if self.misplaced.is_none() && !(self.is_overfull && self.matcher.expected(content).is_empty()) {
            let message = format!("<{}> is not expected here; {}", tag.local, self.expectation(content));
            self.misplaced = Some(Box::new(Violation::new("order", message).at(tag.position, path)));
        }
        found
    }

    #[inline]
    fn count(&mut self, content: &ContentModel, child: usize, place: usize) -> Match {
        self.last = child;
        self.counts[child] = self.counts[child].saturating_add(1);
        Match::Declared { child, element: content.children[child].places[place].1, ordinal: self.counts[child] }
    }

    #[cold]
    fn surplus(
        &mut self,
        content: &ContentModel,
        child: usize,
        position: Position,
        path: &str,
        findings: &mut Findings<'_>,
    ) -> Match {
        let (declared, most) = (&content.children[child], content.children[child].occurs.max);
        if self.counts[child] == most {
            let times = if most == 1 { "once".to_owned() } else { format!("{most} times") };
            let problem = Violation::new(
                "maxOccurs",
                format!("<{}> occurs too often; the XSD allows it {times}", declared.name.local),
            )
            .at(position, path);
            self.is_overfull = true;
            // A column has room for one value.
            if declared.repeats() { findings.invalid(problem) } else { findings.problem(problem) }
        }
        self.count(content, child, 0)
    }

    /// `position` and `path` are those of the element that ends.
    #[inline]
    pub fn finish(&mut self, content: &ContentModel, position: Position, path: &str, findings: &mut Findings<'_>) {
        if self.misplaced.is_some() || !self.matcher.is_complete(content) {
            self.explain(content, position, path, findings);
        }
    }

    #[cold]
    fn explain(&mut self, content: &ContentModel, position: Position, path: &str, findings: &mut Findings<'_>) {
        let mut is_explained = false;
        for (child, &count) in
            content.children.iter().zip(&self.counts).filter(|&(child, &count)| count < child.occurs.min)
        {
            let message = match count {
                0 => format!("the required element <{}> is missing", child.name.local),
                _ => format!("<{}> occurs {count} times; the XSD requires {}", child.name.local, child.occurs.min),
            };
            findings.invalid(Violation::new("minOccurs", message).at(position, path));
            // The matcher still stands where the order broke.
            is_explained |=
                self.misplaced.is_none() || child.places.iter().any(|&(node, _)| self.matcher.allows(content, node));
        }
        match self.misplaced.take() {
            _ if is_explained => {}
            Some(misplaced) => findings.invalid(*misplaced),
            None => findings.invalid(
                Violation::new("minOccurs", format!("a child element is missing; {}", self.expectation(content)))
                    .at(position, path),
            ),
        }
    }

    fn expectation(&mut self, content: &ContentModel) -> String {
        match self.matcher.expected(content).as_slice() {
            [] => "the XSD allows no further element".to_owned(),
            [only] => format!("the XSD expects {only}"),
            several => format!("the XSD expects one of: {}", some_of(several)),
        }
    }
}
