//! Atomizes nodes, and implements the operators on the resulting values.

use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::atom::Atom;
use super::{Access, EvalError, EvalResult, Evaluator, Focus, Item, fault};
use crate::error::Error;
use crate::problem::Violation;
use crate::shape::map::tree::{Flags, Node, TextSlot};
use crate::shape::xpath::{Comparison, Expr, Number};

/// Whether a node's value is the concatenation of its descendants' texts.
fn is_composite(node: &Node) -> bool {
    node.flags.has_any(Flags::HAS_CHILDREN) && node.flags.has_any(Flags::MARKUP | Flags::UNSTAGED)
}

/// A value that validation has refused must not pass for NULL in a row that is loaded.
#[inline]
pub fn check_readable(node: &Node) -> EvalResult<()> {
    if node.flags.has_any(Flags::INVALID) {
        return Err(fault(format!("the expression reads a value on line {}, whose record is set aside", node.line)));
    }
    Ok(())
}

impl Evaluator<'_> {
    /// Evaluates an expression that [`Expr::is_computed`].
    pub(super) fn compute(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Option<Atom>> {
        let truth = match expression {
            Expr::Text(text) => return Ok(Some(Atom::Text(text.clone()))),
            Expr::Number(number) => return Ok(Some(number.clone().into())),
            Expr::Call(function, arguments) => return self.call(*function, arguments, focus),
            Expr::Arithmetic(operator, pair) => {
                let operands = self.operand(&pair[0], focus)?.zip(self.operand(&pair[1], focus)?);
                let Some((left, right)) = operands else { return Ok(None) };
                return left.apply(*operator, &right, self.converter).map(Some);
            }
            Expr::Or(operands) => self.any_is(true, operands, focus)?,
            Expr::And(operands) => !self.any_is(false, operands, focus)?,
            Expr::Compare(comparison, pair) => self.compare(*comparison, pair, focus)?,
            Expr::HasValue(subject, text) => self.has_value(subject, text, focus)?,
            _ => return Err(Error::internal("expected an expression with an atomic result").into()),
        };
        Ok(Some(Atom::Boolean(truth)))
    }

    pub fn effective_boolean(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<bool> {
        self.condition(expression, focus).map(|atom| atom.is_true())
    }

    /// Returns the expression's single atomic value, or else whether it selects a node.
    pub(super) fn condition(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Atom> {
        if expression.is_computed() {
            return Ok(self.compute(expression, focus)?.unwrap_or(Atom::Boolean(false)));
        }
        let mut first = None;
        let _ = self.evaluate(expression, focus, &mut |_, item| match (item, &first) {
            (Item::Node(_), None) => {
                first = Some(Atom::Boolean(true));
                Ok(Break(()))
            }
            (Item::Atom(atom), None) => {
                first = Some(atom);
                Ok(Continue(()))
            }
            (_, Some(_)) => Err(fault("several values stand where a condition is expected")),
        })?;
        Ok(first.unwrap_or(Atom::Boolean(false)))
    }

    fn any_is(&mut self, wanted: bool, operands: &[Expr], focus: &Focus) -> EvalResult<bool> {
        for operand in operands {
            if self.effective_boolean(operand, focus)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// XPath's general comparison: true if any pair of the operands' values satisfies it.
    fn compare(&mut self, comparison: Comparison, [left, right]: &[Expr; 2], focus: &Focus) -> EvalResult<bool> {
        if comparison == Comparison::Equal
            && let Some(is_found) = self.equals_some_sibling(left, right, focus)?
        {
            return Ok(is_found);
        }
        let holds = |order: Ordering| match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        };
        let walk = self.evaluate(left, focus, &mut |evaluator, item| {
            let Some(left) = evaluator.atomize(item)? else { return Ok(Continue(())) };
            evaluator.evaluate(right, focus, &mut |evaluator, item| match evaluator.atomize(item)? {
                Some(right) if evaluator.order(&left, &right)?.is_some_and(holds) => Ok(Break(())),
                _ => Ok(Continue(())),
            })
        });
        Ok(walk?.is_break())
    }

    /// Returns `None` if a placeholder for NULL would have to be read as something other than text.
    pub(super) fn order(&self, left: &Atom, right: &Atom) -> EvalResult<Option<Ordering>> {
        let are_texts = left.as_text().is_some() && right.as_text().is_some();
        if !are_texts && (self.is_placeholder(left) || self.is_placeholder(right)) {
            return Ok(None);
        }
        left.compare(right, self.converter).map(Some)
    }

    /// Whether the value is one of `null_values`.
    #[inline]
    pub(super) fn is_placeholder(&self, atom: &Atom) -> bool {
        atom.as_text().is_some_and(|text| self.null_values.contains(text))
    }

    fn has_value(&mut self, subject: &Expr, wanted: &Arc<str>, focus: &Focus) -> EvalResult<bool> {
        let walk = self.evaluate(subject, focus, &mut |evaluator, item| {
            let is_equal = match item {
                Item::Node(index) if !evaluator.tree.node(index)?.flags.has_any(Flags::HAS_CHILDREN) => {
                    evaluator.equals(index, wanted)?
                }
                _ => match evaluator.atomize(item)? {
                    Some(atom) => evaluator.order(&atom, &Atom::Text(wanted.clone()))? == Some(Ordering::Equal),
                    None => false,
                },
            };
            Ok(if is_equal { Break(()) } else { Continue(()) })
        });
        Ok(walk?.is_break())
    }

    /// Whether a childless node equals `wanted` when both are read as the node's type.
    #[inline]
    fn equals(&mut self, index: usize, wanted: &str) -> EvalResult<bool> {
        let node = *self.tree.node(index)?;
        let resolved = &self.info(&node).resolved;
        let converter = self.converter;
        check_readable(&node)?;
        self.record_access(Access::Value(index))?;
        let Some(text) = self.tree.text(node.texts, TextSlot::Value)? else { return Ok(false) };
        Ok(match resolved.value_type.filter(|to| !to.is_text()) {
            _ if text == wanted => true,
            Some(to) => {
                let [actual, wanted] = [text, wanted].map(|text| converter.convert(text, to, &mut None).ok());
                actual.is_some() && actual == wanted
            }
            None => resolved.is_type_name() && text.trim_ascii().rsplit(':').next() == Some(wanted),
        })
    }

    #[inline]
    pub(super) fn record_access(&mut self, access: Access) -> EvalResult<()> {
        self.state.accessed.push(access);
        self.check_memory(size_of_val(self.state.accessed.as_slice()))
    }

    /// Returns `None` for a NULL node.
    #[inline]
    pub(super) fn atomize(&mut self, item: Item) -> EvalResult<Option<Atom>> {
        match item {
            Item::Node(_) => self.with_text_of(item, |text| Atom::Untyped(text.into())),
            Item::Atom(atom) => Ok(Some(atom)),
        }
    }

    /// Calls `read` with an item's value as a text. Returns `None` for a NULL node.
    #[inline]
    pub(super) fn with_text_of<T>(&mut self, item: Item, read: impl FnOnce(&str) -> T) -> EvalResult<Option<T>> {
        let index = match item {
            Item::Node(index) => index,
            Item::Atom(atom) => return Ok(Some(read(&atom.into_text()?))),
        };
        let node = self.tree.node(index)?;
        let &Node { end, texts, .. } = node;
        let is_document = index == 0;
        if is_composite(node) || is_document {
            return self.joined_text(index, end).map(|text| Some(read(&text)));
        }
        check_readable(node)?;
        self.record_access(Access::Value(index))?;
        Ok(self.tree.text(texts, TextSlot::Value)?.map(read))
    }

    /// Concatenates all text within an element that has children.
    fn joined_text(&mut self, element: usize, end: usize) -> EvalResult<String> {
        self.record_access(Access::Texts(element))?;
        let mut joined = String::new();
        let mut index = element + 1;
        while index < end {
            let node = *self.tree.node(index)?;
            if is_composite(&node) {
                index += 1;
                continue;
            }
            if !node.flags.has_any(Flags::ATTRIBUTE) {
                check_readable(&node)?;
                joined.extend(self.tree.text(node.texts, TextSlot::Value)?);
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
        mut visit: impl FnMut(&mut Self, Atom) -> EvalResult<()>,
    ) -> EvalResult<()> {
        self.for_each(expression, focus, |evaluator, item| {
            evaluator.atomize(item)?.map_or(Ok(()), |atom| visit(evaluator, atom))
        })
    }

    pub(super) fn value(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Option<Atom>> {
        if expression.is_computed() {
            return self.compute(expression, focus);
        }
        let mut only = None;
        self.for_each_value(expression, focus, |_, atom| match only.replace(atom) {
            Some(_) => Err(several_items()),
            None => Ok(()),
        })?;
        Ok(only)
    }

    /// The value to compute with, where a placeholder counts as no value.
    pub(super) fn operand(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Option<Atom>> {
        Ok(self.value(expression, focus)?.filter(|atom| !self.is_placeholder(atom)))
    }

    pub(super) fn number(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Option<Number>> {
        self.operand(expression, focus)?.map(|atom| atom.to_number()).transpose()
    }

    /// An empty sequence yields the empty string.
    pub(super) fn text(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Arc<str>> {
        if let Expr::Text(text) = expression {
            return Ok(text.clone());
        }
        self.value(expression, focus)?.map_or(Ok(Arc::default()), Atom::into_text)
    }
}

#[cold]
pub(super) fn several_items() -> EvalError {
    Violation::new("several", "several items stand where an operator or a function takes one")
        .hint("(…)[1] picks the first; string-join(…, ' ') and sum(…) take them all")
        .into()
}
