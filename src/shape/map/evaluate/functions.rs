//! Implements the XPath functions. The parser has already checked the number of arguments.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::ControlFlow::Break;
use std::sync::Arc;

use super::atom::Atom;
use super::operators::several_items;
use super::times::TimeKind;
use super::totals::{Aggregate, Total};
use super::{Access, EvalResult, Evaluator, Focus, Item, fault};
use crate::read::xml::lexical;
use crate::shape::map::tree::{Flags, TextSlot};
use crate::shape::xpath::{Expr, Function, Number, TextPattern};

pub struct ComputedPattern {
    source: Arc<str>,
    flags: Arc<str>,
    compiled: Arc<TextPattern>,
}

fn count(count: u64) -> Atom {
    Number::from(count).into()
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, function: Function, arguments: &[Expr], focus: &Focus) -> EvalResult<Option<Atom>> {
        use Function as F;
        let mut text = |index: usize| self.text(&arguments[index], focus);
        Ok(Some(match function {
            F::String => Atom::Text(text(0)?),
            F::NormalizeSpace => {
                let text = text(0)?;
                match lexical::collapse(&text) {
                    Cow::Borrowed(collapsed) if collapsed.len() == text.len() => Atom::Text(text),
                    collapsed => Atom::text(collapsed),
                }
            }
            F::StringLength => count(text(0)?.chars().count() as u64),
            F::UpperCase => Atom::text(text(0)?.to_uppercase()),
            F::LowerCase => Atom::text(text(0)?.to_lowercase()),
            F::Contains => Atom::Boolean(text(0)?.contains(&*text(1)?)),
            F::StartsWith => Atom::Boolean(text(0)?.starts_with(&*text(1)?)),
            F::EndsWith => Atom::Boolean(text(0)?.ends_with(&*text(1)?)),
            F::SubstringBefore => Atom::text(text(0)?.split_once(&*text(1)?).map_or("", |(before, _)| before)),
            F::SubstringAfter => Atom::text(text(0)?.split_once(&*text(1)?).map_or("", |(_, after)| after)),
            F::Translate => Atom::text(translate(&text(0)?, &text(1)?, &text(2)?)),
            F::Substring => self.substring(arguments, focus)?,
            F::Concat => self.concat(arguments, focus)?,
            F::StringJoin => self.string_join(arguments, focus)?,
            F::Matches => {
                let subject = text(0)?;
                let pattern = self.pattern(function, arguments, focus)?;
                Atom::Boolean(pattern.regex.is_match(&pattern.haystack(&subject)))
            }
            F::Replace => self.replace(arguments, focus)?,
            F::True | F::False => Atom::Boolean(function == F::True),
            F::Not => Atom::Boolean(!self.effective_boolean(&arguments[0], focus)?),
            F::Exists | F::Empty => {
                let has_item = self.evaluate(&arguments[0], focus, &mut |_, _| Ok(Break(())))?.is_break();
                Atom::Boolean(has_item == (function == F::Exists))
            }
            F::IsSent => self.any_node(&arguments[0], focus, |flags| {
                !flags.has_any(Flags::ATTRIBUTE) || flags.has_any(Flags::VALUE)
            })?,
            F::IsNil => self.any_node(&arguments[0], focus, |flags| flags.has_any(Flags::NULL))?,
            F::Count => self.count(&arguments[0], focus)?,
            F::Position => count(focus.position),
            F::Last => count(focus.size),
            F::Sum => return self.sum(arguments, focus),
            F::Min => return self.extreme(&arguments[0], focus, Ordering::Less),
            F::Max => return self.extreme(&arguments[0], focus, Ordering::Greater),
            F::Abs => return Ok(self.number(&arguments[0], focus)?.map(|number| number.abs().into())),
            F::Round => {
                let paths = arguments.get(1).map_or(Ok(0), |paths| self.whole_number(paths, focus))?;
                return Ok(self.number(&arguments[0], focus)?.map(|number| number.round(paths).into()));
            }
            F::LocalName | F::Name | F::NamespaceUri => self.name(function, &arguments[0], focus)?,
            F::Serialize => self.serialize(&arguments[0], focus)?,
            F::DateTime => return self.time(TimeKind::DateTime, &arguments[0], focus),
            F::Date => return self.time(TimeKind::Date, &arguments[0], focus),
            F::DayTimeDuration => return self.time(TimeKind::Duration, &arguments[0], focus),
        }))
    }

    fn time(&mut self, kind: TimeKind, expression: &Expr, focus: &Focus) -> EvalResult<Option<Atom>> {
        self.operand(expression, focus)?.map(|atom| Ok(atom.to_time(kind, self.converter)?.into())).transpose()
    }

    fn whole_number(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<i64> {
        let number = self.number(expression, focus)?;
        Ok(number.ok_or_else(|| fault("a position or a length has no value"))?.to_nearest_integer())
    }

    fn substring(&mut self, arguments: &[Expr], focus: &Focus) -> EvalResult<Atom> {
        let text = self.text(&arguments[0], focus)?;
        let start = self.whole_number(&arguments[1], focus)?;
        let length = arguments.get(2).map(|length| self.whole_number(length, focus)).transpose()?;
        let wanted = start..length.map_or(i64::MAX, |length| start.saturating_add(length));
        let characters = text.chars().zip(1..).filter(|(_, position)| wanted.contains(position));
        Ok(Atom::text(characters.map(|(c, _)| c).collect::<String>()))
    }

    fn concat(&mut self, arguments: &[Expr], focus: &Focus) -> EvalResult<Atom> {
        let mut joined = String::new();
        for argument in arguments {
            joined.push_str(&self.text(argument, focus)?);
            self.check_memory(joined.len())?;
        }
        Ok(Atom::text(joined))
    }

    fn string_join(&mut self, arguments: &[Expr], focus: &Focus) -> EvalResult<Atom> {
        let separator = arguments.get(1).map(|argument| self.text(argument, focus)).transpose()?.unwrap_or_default();
        let mut joined = String::new();
        let mut before = "";
        self.for_each(&arguments[0], focus, |evaluator, item| {
            evaluator.with_text_of(item, |text| {
                joined.reserve(before.len() + text.len());
                joined.push_str(std::mem::replace(&mut before, &separator));
                joined.push_str(text);
            })?;
            evaluator.check_memory(joined.len())
        })?;
        Ok(Atom::text(joined))
    }

    fn pattern(&mut self, function: Function, arguments: &[Expr], focus: &Focus) -> EvalResult<Arc<TextPattern>> {
        if let Expr::Pattern(compiled) = &arguments[1] {
            return Ok(compiled.clone());
        }
        let source = self.text(&arguments[1], focus)?;
        let flags = function.flags_index().and_then(|index| arguments.get(index));
        let flags = flags.map(|flags| self.text(flags, focus)).transpose()?.unwrap_or_default();
        if let Some(last) = self.state.pattern.as_ref().filter(|last| last.source == source && last.flags == flags) {
            return Ok(last.compiled.clone());
        }
        let compiled = Arc::new(TextPattern::new(&source, &flags).map_err(fault)?);
        Ok(self.state.pattern.insert(ComputedPattern { source, flags, compiled }).compiled.clone())
    }

    fn replace(&mut self, arguments: &[Expr], focus: &Focus) -> EvalResult<Atom> {
        let subject = self.text(&arguments[0], focus)?;
        let pattern = self.pattern(Function::Replace, arguments, focus)?;
        let replacement = pattern.replacement(&self.text(&arguments[2], focus)?).map_err(fault)?;
        let mut out = String::new();
        let mut done = 0;
        for groups in pattern.regex.captures_iter(&pattern.haystack(&subject)) {
            let whole = groups.get_match();
            self.check_memory(out.len() + replacement.len() + replacement.matches('$').count() * whole.len())?;
            out.push_str(&subject[done..whole.start()]);
            groups.expand(&replacement, &mut out);
            done = whole.end();
        }
        Ok(Atom::text(out + &subject[done..]))
    }

    fn count(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Atom> {
        if let Some(total) = self.total_over_siblings(Aggregate::Count, expression, focus)? {
            return Ok(count(total.items));
        }
        let mut items = 0;
        self.for_each(expression, focus, |_, _| {
            items += 1;
            Ok(())
        })?;
        Ok(count(items))
    }

    /// A value that is no node passes every test.
    fn any_node(&mut self, expression: &Expr, focus: &Focus, test: fn(Flags) -> bool) -> EvalResult<Atom> {
        let mut is_found = false;
        self.for_each(expression, focus, |evaluator, item| {
            is_found |= match item {
                Item::Node(index) => test(evaluator.tree.node(index)?.flags),
                Item::Atom(_) => true,
            };
            Ok(())
        })?;
        Ok(Atom::Boolean(is_found))
    }

    fn sum(&mut self, arguments: &[Expr], focus: &Focus) -> EvalResult<Option<Atom>> {
        let total = match self.total_over_siblings(Aggregate::Sum, &arguments[0], focus)? {
            Some(total) => total,
            None => {
                let mut total = Total::default();
                self.for_each(&arguments[0], focus, |evaluator, item| evaluator.add_to_sum(&mut total, item))?;
                total
            }
        };
        match (total.sum, arguments.get(1)) {
            (Some(sum), _) => Ok(Some(sum)),
            (None, Some(zero)) => self.value(zero, focus),
            (None, None) => Ok(Some(count(0))),
        }
    }

    fn extreme(&mut self, expression: &Expr, focus: &Focus, wanted: Ordering) -> EvalResult<Option<Atom>> {
        let mut best: Option<Atom> = None;
        self.for_each_value(expression, focus, |evaluator, atom| {
            if evaluator.is_placeholder(&atom) {
                return Ok(());
            }
            let atom = if let Atom::Untyped(_) = atom { atom.to_number()?.into() } else { atom };
            if best
                .as_ref()
                .map(|best| atom.compare(best, evaluator.converter))
                .transpose()?
                .is_none_or(|order| order == wanted)
            {
                best = Some(atom);
            }
            Ok(())
        })?;
        Ok(best)
    }

    fn name(&mut self, function: Function, expression: &Expr, focus: &Focus) -> EvalResult<Atom> {
        let mut only = None;
        self.for_each(expression, focus, |_, item| match item {
            Item::Node(index) => only.replace(index).map_or(Ok(()), |_| Err(several_items())),
            Item::Atom(_) => Err(fault("a value that is no node has no name")),
        })?;
        let node = only.map(|index| self.tree.node(index).copied()).transpose()?;
        let Some(info) = node.filter(|node| !node.flags.has_any(Flags::TEXT)).map(|node| self.info(&node)) else {
            return Ok(Atom::Text(Arc::default()));
        };
        Ok(match function {
            Function::NamespaceUri => Atom::text(&*info.namespace),
            Function::Name if !info.prefix.is_empty() => {
                Atom::text(format!("{}:{}", info.prefix, info.resolved.name.local))
            }
            _ => Atom::Text(info.resolved.name.local.clone()),
        })
    }

    /// Writes each element as it appears in the file, with the namespaces that it uses.
    fn serialize(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Atom> {
        let mut xml = String::new();
        let mut follows_value = false;
        self.for_each(expression, focus, |evaluator, item| {
            let is_value = matches!(item, Item::Atom(_));
            if follows_value && is_value {
                xml.push(' ');
            }
            follows_value = is_value;
            let node = if let Item::Node(index) = item { Some((index, *evaluator.tree.node(index)?)) } else { None };
            match node.filter(|(_, node)| !node.flags.has_any(Flags::TEXT)) {
                Some((index, node)) if index == 0 || node.flags.has_any(Flags::ATTRIBUTE) => {
                    return Err(fault("serialize takes elements and text"));
                }
                Some((index, node)) => {
                    evaluator.record_access(Access::Whole(index))?;
                    let too_long = evaluator.limits.value_too_long();
                    xml.push_str(evaluator.tree.text(node.texts, TextSlot::OuterXml)?.ok_or(too_long)?);
                }
                None => {
                    let text = evaluator.atomize(item)?.map(Atom::into_text).transpose()?.unwrap_or_default();
                    xml.push_str(&quick_xml::escape::partial_escape(&*text));
                }
            }
            evaluator.check_memory(xml.len())
        })?;
        Ok(Atom::text(xml))
    }
}

/// Characters of `from` that have no counterpart in `to` are dropped.
fn translate(text: &str, from: &str, to: &str) -> String {
    let mut counterparts = HashMap::new();
    let mut to = to.chars();
    for c in from.chars() {
        let counterpart = to.next();
        counterparts.entry(c).or_insert(counterpart);
    }
    text.chars().filter_map(|c| counterparts.get(&c).copied().unwrap_or(Some(c))).collect()
}
