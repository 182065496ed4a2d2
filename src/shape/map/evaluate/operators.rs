//! From nodes to values, and the operators on those.

use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::atom::Atom;
use super::{Evaluator, Focus, Halt, Item, Outcome, Touch, fault};
use crate::error::Error;
use crate::problem::Violation;
use crate::shape::map::tree::{Flags, Node, Slot};
use crate::shape::xpath::{Comparison, Expr, Number};

/// Whether a node's value is made of the texts within it.
fn is_composite(node: &Node) -> bool {
    node.flags.has(Flags::HAS_CHILDREN) && node.flags.has(Flags::MARKUP | Flags::UNSTAGED)
}

impl Evaluator<'_> {
    /// For an expression that gives no nodes, and one value at most.
    pub(super) fn compute(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Option<Atom>> {
        let truth = match expression {
            Expr::Text(text) => return Ok(Some(Atom::Text(text.clone()))),
            Expr::Number(number) => return Ok(Some(number.clone().into())),
            Expr::Call(function, arguments) => return self.call(*function, arguments, focus),
            Expr::Arithmetic(operator, pair) => {
                let operands = self.number(&pair[0], focus)?.zip(self.number(&pair[1], focus)?);
                return Ok(operands.map(|(left, right)| left.apply(*operator, &right)).transpose()?.map(Atom::from));
            }
            Expr::Or(all) => self.any_is(true, all, focus)?,
            Expr::And(all) => !self.any_is(false, all, focus)?,
            Expr::Compare(comparison, pair) => self.compare(*comparison, pair, focus)?,
            Expr::HasValue(subject, text) => self.has_value(subject, text, focus)?,
            _ => return Err(Error::internal("an expression is taken for a value that it does not give").into()),
        };
        Ok(Some(Atom::Boolean(truth)))
    }

    pub fn truth(&mut self, expression: &Expr, focus: &Focus) -> Outcome<bool> {
        self.condition(expression, focus).map(|atom| atom.is_true())
    }

    /// Its one value, or else whether it has a node.
    pub(super) fn condition(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Atom> {
        let mut first = None;
        let _ = self.each(expression, focus, &mut |_, item| match (item, &first) {
            (Item::Node(_), None) => {
                first = Some(Atom::Boolean(true));
                Ok(Break(()))
            }
            (Item::Atom(atom), None) => {
                first = Some(atom);
                Ok(Continue(()))
            }
            (_, Some(_)) => Err(fault("several values stand where a condition is expected".to_owned())),
        })?;
        Ok(first.unwrap_or(Atom::Boolean(false)))
    }

    fn any_is(&mut self, wanted: bool, all: &[Expr], focus: &Focus) -> Outcome<bool> {
        for operand in all {
            if self.truth(operand, focus)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether it holds for any pair of their values.
    fn compare(&mut self, comparison: Comparison, [left, right]: &[Expr; 2], focus: &Focus) -> Outcome<bool> {
        let holds = |order: Ordering| match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        };
        let walk = self.each(left, focus, &mut |own, item| {
            let Some(left) = own.atomize(item)? else { return Ok(Continue(())) };
            own.each(right, focus, &mut |own, item| match own.atomize(item)? {
                Some(right) if holds(left.compare(&right)?) => Ok(Break(())),
                _ => Ok(Continue(())),
            })
        });
        Ok(walk?.is_break())
    }

    fn has_value(&mut self, subject: &Expr, wanted: &Arc<str>, focus: &Focus) -> Outcome<bool> {
        let walk = self.each(subject, focus, &mut |own, item| {
            let is_equal = match item {
                Item::Node(index) if !own.tree.node(index)?.flags.has(Flags::HAS_CHILDREN) => {
                    own.equals(index, wanted)?
                }
                _ => {
                    own.atomize(item)?.map(|atom| atom.compare(&Atom::Text(wanted.clone()))).transpose()?
                        == Some(Ordering::Equal)
                }
            };
            Ok(if is_equal { Break(()) } else { Continue(()) })
        });
        Ok(walk?.is_break())
    }

    /// Whether a node with no children has the value that a text denotes in its type.
    #[inline]
    fn equals(&mut self, index: usize, wanted: &str) -> Outcome<bool> {
        let node = *self.tree.node(index)?;
        let (standing, converter) = (&self.traits(&node).standing, self.converter);
        self.touch(Touch::Own(index))?;
        let Some(text) = self.tree.text(node.texts, Slot::Own)? else { return Ok(false) };
        Ok(match standing.value_type.filter(|to| !to.is_text()) {
            _ if text == wanted => true,
            Some(to) => {
                let [own, wanted] = [text, wanted].map(|text| converter.convert(text, to, &mut None).ok());
                own.is_some() && own == wanted
            }
            None => standing.is_type_name() && text.trim_ascii().rsplit(':').next() == Some(wanted),
        })
    }

    #[inline]
    pub(super) fn touch(&mut self, touch: Touch) -> Outcome<()> {
        self.memory.touched.push(touch);
        self.check_memory(size_of_val(self.memory.touched.as_slice()))
    }

    /// `None` for a node that is NULL.
    #[inline]
    pub(super) fn atomize(&mut self, item: Item) -> Outcome<Option<Atom>> {
        let index = match item {
            Item::Node(index) => index,
            Item::Atom(atom) => return Ok(Some(atom)),
        };
        let node = *self.tree.node(index)?;
        if is_composite(&node) || index == 0 {
            return self.joined_text(index, node.end).map(|text| Some(Atom::Untyped(text.into())));
        }
        self.touch(Touch::Own(index))?;
        Ok(self.tree.text(node.texts, Slot::Own)?.map(|text| Atom::Untyped(text.into())))
    }

    /// All the text within an element that has children.
    fn joined_text(&mut self, element: usize, end: usize) -> Outcome<String> {
        self.touch(Touch::Texts(element))?;
        let (mut joined, mut index) = (String::new(), element + 1);
        while index < end {
            let node = *self.tree.node(index)?;
            if is_composite(&node) && !node.flags.has(Flags::SET_ASIDE) {
                index += 1;
                continue;
            }
            if !node.flags.has(Flags::ATTRIBUTE | Flags::SET_ASIDE) {
                joined.extend(self.tree.text(node.texts, Slot::Own)?);
                self.check_memory(joined.len())?;
            }
            index = node.end;
        }
        Ok(joined)
    }

    pub(super) fn for_each_value(
        &mut self,
        expression: &Expr,
        focus: &Focus,
        mut visit: impl FnMut(&mut Self, Atom) -> Outcome<()>,
    ) -> Outcome<()> {
        self.for_each(expression, focus, |own, item| own.atomize(item)?.map_or(Ok(()), |atom| visit(own, atom)))
    }

    pub(super) fn value(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Option<Atom>> {
        let mut only = None;
        self.for_each_value(expression, focus, |_, atom| only.replace(atom).map_or(Ok(()), |_| Err(several())))?;
        Ok(only)
    }

    pub(super) fn number(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Option<Number>> {
        self.value(expression, focus)?.map(|atom| atom.to_number()).transpose()
    }

    /// No value is the empty text.
    pub(super) fn text(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Arc<str>> {
        self.value(expression, focus)?.map_or(Ok(Arc::default()), Atom::into_text)
    }
}

#[cold]
pub(super) fn several() -> Halt {
    Violation::new("several", "several items stand where an operator or a function takes one")
        .hint("(…)[1] picks the first; string-join(…, ' ') and sum(…) take them all")
        .into()
}
