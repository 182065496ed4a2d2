//! Evaluates one field of a row, and pushes its value.

use super::evaluate::{Access, EvalResult, Evaluator, Focus, Item, check_readable};
use super::program::FieldProgram;
use super::route::{RouteEnd, RouteWalk};
use super::tree::{Flags, Node, TextSlot};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::read::xml::markup;
use crate::shape::plan::FieldReading;
use crate::value::{ColumnType, NullValues, Rows, Value, decode_hex, time};

/// The short way for a field whose route leads to nothing, or to one ordinary value. `row` is the node with the index
/// `first`. Returns `false`, with nothing pushed, if the field needs [`push_field`].
#[inline(always)]
pub fn push_routed(
    evaluator: &mut Evaluator<'_>,
    field: &FieldProgram<'_>,
    first: usize,
    row: &Node,
    rows: &mut Rows,
) -> Result<bool> {
    let Some(route) = &field.route else { return Ok(false) };
    let Some(nodes) = evaluator.tree.nodes(first, row.end)? else { return Ok(false) };
    let mut walk = RouteWalk { nodes, first, paths: evaluator.paths, passed: &mut evaluator.state.passed_paths };
    let index = match walk.follow(route) {
        RouteEnd::At(index) => index,
        RouteEnd::Several => return Ok(false),
        RouteEnd::Nowhere => {
            rows.push(Value::Null);
            return Ok(true);
        }
    };
    let Node { path, flags, key, texts, .. } = nodes[index];
    if flags.has_any(Flags::NULL) {
        return Ok(false);
    }
    if field.reading == FieldReading::Key {
        rows.push(key.into());
        return Ok(true);
    }
    let is_ordinary = matches!(field.reading, FieldReading::Typed | FieldReading::Staged | FieldReading::AsSent)
        && !flags.has_any(Flags::UNSTAGED | Flags::MARKUP | Flags::HAS_CHILDREN)
        // The value of `xsi:type` loses its prefix.
        && (flags.has_any(Flags::VALUE) || !flags.has_any(Flags::ATTRIBUTE));
    let Some(text) = evaluator.tree.text(texts, TextSlot::Value)?.filter(|_| is_ordinary) else { return Ok(false) };
    match evaluator.paths.get(path).info.resolved.value_type {
        Some(to) if !to.is_text() && field.reading != FieldReading::AsSent => {
            match evaluator.converter.convert(text, to, &mut None) {
                Ok(value) if !evaluator.null_values.contains(text) => rows.push(value),
                _ => return Ok(false),
            }
        }
        _ => rows.push(Value::Text(text)),
    }
    if field.is_delivered && flags.has_any(Flags::VALUE) {
        evaluator.tree.node_mut(first + index)?.flags |= Flags::MAPPED;
    }
    Ok(true)
}

/// Pushes one value, or nothing on an error.
#[inline(never)]
pub fn push_field(
    evaluator: &mut Evaluator<'_>,
    field: &FieldProgram<'_>,
    focus: &Focus,
    rows: &mut Rows,
) -> EvalResult<()> {
    let mut first = None;
    let mut count = 0_u64;
    evaluator.for_each(&field.expression, focus, |evaluator, item| {
        if let Item::Node(index) = item
            && !has_value(evaluator, index, field)?
        {
            return Ok(());
        }
        first.get_or_insert(item);
        count += 1;
        Ok(())
    })?;
    match first {
        Some(_) if count > 1 => return Err(several_matches(count).into()),
        Some(Item::Node(index)) => return push_node(evaluator, index, field.reading, rows),
        Some(Item::Atom(atom)) => atom.push_to(rows)?,
        None => rows.push(Value::Null),
    }
    Ok(())
}

#[inline(always)]
fn has_value(evaluator: &mut Evaluator<'_>, index: usize, field: &FieldProgram<'_>) -> EvalResult<bool> {
    let node = evaluator.tree.node(index)?;
    if !node.flags.has_any(Flags::NULL | Flags::UNSTAGED) {
        return Ok(true);
    }
    let node = *node;
    let flags = node.flags;
    // The row of the record itself is not loaded, and is sent only for its key.
    if flags.has_any(Flags::INVALID)
        && evaluator.tree.node(evaluator.current)?.record.ordinal() != node.record.ordinal()
    {
        check_readable(&node)?;
    }
    let has_value = gives_value(flags, field.reading);
    // A node that is loaded as NULL counts as mapped too.
    if !has_value && flags.has_any(Flags::NULL) {
        evaluator.state.accessed.push(Access::Value(index));
    }
    Ok(has_value)
}

fn gives_value(flags: Flags, reading: FieldReading) -> bool {
    match reading {
        FieldReading::Key | FieldReading::Parent | FieldReading::Place | FieldReading::Extra => true,
        FieldReading::Marker => !flags.has_any(Flags::NULL),
        FieldReading::Staged | FieldReading::Offset => !flags.has_any(Flags::NULL | Flags::UNSTAGED),
        _ if !flags.has_any(Flags::UNSTAGED) => !flags.has_any(Flags::NULL),
        _ if flags.has_any(Flags::HAS_CHILDREN) => flags.has_any(Flags::HOLDS_TEXT),
        _ => true,
    }
}

#[inline]
fn push_node(evaluator: &mut Evaluator<'_>, index: usize, reading: FieldReading, rows: &mut Rows) -> EvalResult<()> {
    let &Node { path, flags, key, texts, .. } = evaluator.tree.node(index)?;
    let resolved = &evaluator.paths.get(path).info.resolved;
    let converter = evaluator.converter;
    let (slot, access) = match reading {
        FieldReading::Key | FieldReading::Parent => {
            rows.push(key.into());
            return Ok(());
        }
        FieldReading::Marker => {
            rows.push((!flags.has_any(Flags::HAS_CHILDREN | Flags::HAS_ATTRIBUTES)).then_some("").into());
            return Ok(());
        }
        FieldReading::Extra => (TextSlot::Extra, Access::Extra(index)),
        _ if flags.has_any(Flags::MARKUP) => (TextSlot::Value, Access::Markup(index)),
        _ if flags.has_any(Flags::HAS_CHILDREN) && flags.has_any(Flags::UNSTAGED) => {
            (TextSlot::InnerXml, Access::Markup(index))
        }
        _ => (TextSlot::Value, Access::Value(index)),
    };
    let is_markup = matches!(access, Access::Markup(_));
    evaluator.state.accessed.push(access);
    let is_typed = !flags.has_any(Flags::HAS_CHILDREN) || matches!(slot, TextSlot::Value);
    let value_type = if is_typed { resolved.value_type } else { None };
    match (evaluator.tree.text(texts, slot)?, reading, value_type) {
        (None, FieldReading::Extra, _) => rows.push(Value::Null),
        (None, ..) if matches!(slot, TextSlot::InnerXml) => return Err(evaluator.limits.value_too_long().into()),
        (None, ..) => return Err(Error::internal("the mapper has not kept a value").into()),
        (
            Some(text),
            FieldReading::Typed | FieldReading::Staged | FieldReading::Day | FieldReading::Offset,
            Some(to),
        ) if evaluator.null_values.applies(text, to) => {
            rows.push(Value::Null);
        }
        (Some(text), FieldReading::Offset, _) => rows.push(time::offset_minutes(text).into()),
        (Some(xml), FieldReading::PlainText, _) if is_markup => {
            rows.push(Value::Text(&markup::plain_text(xml)));
        }
        (Some(text), FieldReading::Bytes, _) if flags.has_any(Flags::HEX) => {
            rows.push(Value::Bytes(&decode_hex(text)?))
        }
        (Some(text), FieldReading::Typed | FieldReading::Staged, _) if resolved.is_type_name() => {
            rows.push(text.trim_ascii().rsplit(':').next().into());
        }
        (Some(text), FieldReading::Day, Some(ColumnType::Timestamp)) => rows.push(Value::Text(text)),
        (Some(text), FieldReading::Typed | FieldReading::Staged | FieldReading::Day, Some(to)) if !to.is_text() => {
            let suggest = |violation: Violation| NullValues::suggest(violation, text, to);
            match converter.convert(text, to, &mut None) {
                // The shredder has reported any such value whose type the user did not choose.
                Err(_) if reading == FieldReading::Staged => {
                    rows.push(converter.cast_to_chosen(text, to, &mut String::new(), &mut None).map_err(suggest)?);
                }
                converted => rows.push(converted.map_err(suggest)?),
            }
        }
        (Some(text), ..) => rows.push(Value::Text(text)),
    }
    Ok(())
}

#[cold]
fn several_matches(count: u64) -> Violation {
    Violation::new("several", format!("the path matches {count} times, but a column holds one value")).hint(
        "[1] or [@name='value'] on a step picks one, string-join(…, ' ') joins them, and a child table takes them all",
    )
}
