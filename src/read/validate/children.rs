//! Checks the order and number of one element's children, and reports each violation once.
//!
//! After a misplaced child, matching continues from where that child belongs. The report may be deferred until the
//! element ends, since only then is it known whether a child is missing or misplaced.

use super::findings::Findings;
use crate::problem::{Position, Problem, Violation, abbreviated_list};
use crate::read::model::{ContentModel, ElementId, Matcher, ProcessContents};
use crate::read::xml::{ElementPath, Tag};

pub enum ChildMatch {
    /// The child's index in the content model, its declaration, and its position among the siblings of its name.
    Declared {
        child: usize,
        element: ElementId,
        ordinal: u32,
    },
    Wildcard(ProcessContents),
    Unknown,
}

/// A child that is declared in one place of its content model.
#[derive(Clone, Copy)]
pub struct SingleChild<'a> {
    content: &'a ContentModel,
    index: usize,
    node: usize,
    most: u32,
}

impl<'a> SingleChild<'a> {
    pub(super) fn of(content: &'a ContentModel, index: usize) -> Option<Self> {
        let child = &content.children[index];
        let &[(node, _)] = child.places.as_slice() else { return None };
        Some(Self { content, index, node, most: child.occurs.max })
    }

    /// Returns a copy that admits only the first occurrence of the child.
    pub fn at_most_once(self) -> Self {
        Self { most: self.most.min(1), ..self }
    }
}

/// One swapped pair breaks the order up to three times, so a new violation counts only after this many valid children.
const RECOVERY_CHILDREN: u8 = 2;
const MAX_DEFERRED: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct ChildSequence {
    matcher: Matcher,
    counts: Vec<u32>,
    last: usize,
    /// How many more children must be in order before another violation is reported.
    recovery_left: u8,
    has_jumped: bool,
    /// Deferred problems of misplaced children, each with the required children whose absence would explain it.
    deferred: Vec<(Problem, Vec<usize>)>,
}

impl ChildSequence {
    #[inline]
    pub fn reset(&mut self, content: &ContentModel) {
        self.matcher.reset();
        self.counts.clear();
        self.counts.resize(content.children.len(), 0);
        self.deferred.clear();
        self.last = 0;
        self.recovery_left = 0;
        self.has_jumped = false;
    }

    #[inline]
    pub fn admit(
        &mut self,
        content: &ContentModel,
        tag: &Tag<'_>,
        ignore_namespaces: bool,
        path: &ElementPath,
        findings: &mut Findings,
    ) -> ChildMatch {
        let named = content.find(tag.namespace, tag.local, self.last).or_else(|| {
            let alike = if ignore_namespaces { content.with_local_name(tag.local) } else { &[] };
            alike.iter().copied().find(|&child| self.may_come(content, child)).or(alike.first().copied())
        });
        if let Some(declared) = named.and_then(|child| self.admit_in_order(content, child)) {
            return declared;
        }
        let has_room = named.is_some_and(|child| self.has_room(content, child));
        let mut wildcards = content.wildcards.iter().filter(|(_, wildcard)| wildcard.allows(tag.namespace));
        // After a violation the matcher's state is a guess, which must not send a declared child to `_extra`.
        if !(has_room && self.recovery_left > 0)
            && let Some(index) = self.matcher.step(content, wildcards.clone().map(|&(node, _)| node))
        {
            self.recovery_left = self.recovery_left.saturating_sub(1);
            return wildcards
                .nth(index)
                .map_or(ChildMatch::Unknown, |(_, wildcard)| ChildMatch::Wildcard(wildcard.process));
        }
        match (named, wildcards.next()) {
            (Some(child), _) if has_room => {
                self.misplaced(content, content.children[child].places[0].0, tag, path, findings);
                self.count(content, child, 0)
            }
            (_, Some((node, wildcard))) => {
                self.misplaced(content, *node, tag, path, findings);
                ChildMatch::Wildcard(wildcard.process)
            }
            (Some(child), None) => self.surplus(content, child, tag.position, path, findings),
            (None, None) => ChildMatch::Unknown,
        }
    }

    /// Accepts the child with this index if it may come next. Otherwise the state is unchanged.
    #[inline(always)]
    pub fn admit_in_order(&mut self, content: &ContentModel, child: usize) -> Option<ChildMatch> {
        if !self.has_room(content, child) {
            return None;
        }
        let place = match content.children[child].places.as_slice() {
            &[(node, _)] => self.matcher.step_to(content, node).then_some(0)?,
            places => self.matcher.step(content, places.iter().map(|&(node, _)| node))?,
        };
        self.recovery_left = self.recovery_left.saturating_sub(1);
        Some(self.count(content, child, place))
    }

    /// The index of the child that a tag names, if that does not depend on the children before.
    #[inline(always)]
    pub fn named(&self, content: &ContentModel, tag: &Tag<'_>, ignore_namespaces: bool) -> Option<usize> {
        content.find(tag.namespace, tag.local, self.last).or_else(|| match content.with_local_name(tag.local) {
            &[only] if ignore_namespaces => Some(only),
            _ => None,
        })
    }

    /// [`Self::admit_in_order`], which returns only the child's position among the siblings of its name.
    #[inline(always)]
    pub fn admit_single(&mut self, child: &SingleChild<'_>) -> Option<u32> {
        let count = self.counts.get_mut(child.index).filter(|count| **count < child.most)?;
        if !self.matcher.step_to(child.content, child.node) {
            return None;
        }
        *count += 1;
        self.recovery_left = self.recovery_left.saturating_sub(1);
        self.last = child.index;
        Some(*count)
    }

    #[inline]
    fn has_room(&self, content: &ContentModel, child: usize) -> bool {
        self.counts[child] < content.children[child].occurs.max
    }

    fn may_come(&mut self, content: &ContentModel, child: usize) -> bool {
        content.children[child].places.iter().any(|&(node, _)| self.matcher.allows(content, node))
    }

    #[cold]
    fn misplaced(
        &mut self,
        content: &ContentModel,
        node: usize,
        tag: &Tag<'_>,
        path: &ElementPath,
        findings: &mut Findings,
    ) {
        if std::mem::replace(&mut self.recovery_left, RECOVERY_CHILDREN) == 0 {
            let message = format!("<{}> is not expected here; {}", tag.local, self.expectation(content));
            let problem = Violation::new("order", message).at(tag.position, path);
            let is_due = |&child: &usize| {
                self.counts[child] < content.children[child].occurs.min && self.may_come(content, child)
            };
            match (0..content.children.len()).filter(is_due).collect::<Vec<usize>>() {
                due if due.is_empty() || self.deferred.len() >= MAX_DEFERRED => findings.invalid(problem),
                due => self.deferred.push((problem, due)),
            }
        }
        self.has_jumped = true;
        self.matcher.jump(content, node);
    }

    #[inline]
    fn count(&mut self, content: &ContentModel, child: usize, place: usize) -> ChildMatch {
        self.last = child;
        self.counts[child] = self.counts[child].saturating_add(1);
        ChildMatch::Declared { child, element: content.children[child].places[place].1, ordinal: self.counts[child] }
    }

    #[cold]
    fn surplus(
        &mut self,
        content: &ContentModel,
        child: usize,
        position: Position,
        path: &ElementPath,
        findings: &mut Findings,
    ) -> ChildMatch {
        let declared = &content.children[child];
        let most = declared.occurs.max;
        if self.counts[child] == most {
            let times = if most == 1 { "once".to_owned() } else { format!("{most} times") };
            let message = format!("<{}> occurs too often; the XSD allows it {times}", declared.name.local);
            let problem = Violation::new("maxOccurs", message).at(position, path);
            // A child that does not repeat maps to a column, which cannot hold a second value.
            if declared.repeats() { findings.invalid(problem) } else { findings.problem(problem) }
        }
        // If a whole group repeats too often, the child's siblings in it are misplaced too, and need no report.
        self.recovery_left = RECOVERY_CHILDREN;
        self.count(content, child, 0)
    }

    /// Checks that no child is missing. `position` and `path` locate the element that ends.
    #[inline]
    pub fn finish(&mut self, content: &ContentModel, position: Position, path: &ElementPath, findings: &mut Findings) {
        if self.has_jumped || !self.matcher.is_complete(content) {
            self.report_at_end(content, position, path, findings);
        }
    }

    #[cold]
    fn report_at_end(
        &mut self,
        content: &ContentModel,
        position: Position,
        path: &ElementPath,
        findings: &mut Findings,
    ) {
        let missing: Vec<usize> = (0..content.children.len())
            .filter(|&child| self.counts[child] < content.children[child].occurs.min)
            .collect();
        for (child, count) in missing.iter().map(|&child| (&content.children[child], self.counts[child])) {
            let message = match count {
                0 => format!("the required element <{}> is missing", child.name.local),
                _ => format!("<{}> occurs {count} times; the XSD requires {}", child.name.local, child.occurs.min),
            };
            findings.invalid(Violation::new("minOccurs", message).at(position, path));
        }
        let unexplained = self.deferred.drain(..).filter(|(_, due)| !due.iter().any(|child| missing.contains(child)));
        unexplained.for_each(|(problem, _)| findings.invalid(problem));
        if missing.is_empty() && !(self.has_jumped && self.recovery_left > 0) && !self.matcher.is_complete(content) {
            let message = format!("a child element is missing; {}", self.expectation(content));
            findings.invalid(Violation::new("minOccurs", message).at(position, path));
        }
    }

    fn expectation(&mut self, content: &ContentModel) -> String {
        match self.matcher.expected(content).as_slice() {
            [] => "the XSD allows no further element".to_owned(),
            [only] => format!("the XSD expects {only}"),
            several => format!("the XSD expects one of: {}", abbreviated_list(several)),
        }
    }
}
