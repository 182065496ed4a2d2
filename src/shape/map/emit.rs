//! Emits a program's rows from the element at its horizon.

use roaring::RoaringTreemap;

use super::evaluate::{Access, EvalError, EvalResult, Evaluator, Focus, Item, SelectedNode, check_readable};
use super::program::{CompiledPlan, FieldProgram, Program};
use super::row::{FIRST_FIELD, MappingFaults, RowHeader};
use super::stream::StreamState;
use super::tree::{Flags, Node, TextSlot};
use crate::error::{Error, Result};
use crate::problem::{Quoted, Violation, key_text};
use crate::read::xml::markup;
use crate::shape::plan::{FieldReading, Numbering, TableId};
use crate::shape::sink::Sink;
use crate::value::{ColumnType, NullValues, Rows, Value, decode_hex, time};

pub struct RowEmitter<'e> {
    evaluator: Evaluator<'e>,
    output: EmitContext<'e>,
}

/// The emitter's state apart from the evaluator, which is mutably borrowed while `from` is evaluated.
struct EmitContext<'e> {
    compiled: &'e CompiledPlan<'e>,
    load_id: i64,
    rejected: &'e RoaringTreemap,
    sink: &'e mut dyn Sink,
    /// The nodes that a program selects, computed when a child table first needs them.
    selected: Vec<(usize, RoaringTreemap)>,
    wanted_key: Option<&'e mut WantedKey>,
}

/// A request for the key of the row that an element becomes.
#[derive(Clone)]
pub struct WantedKey {
    /// The element's key in the mapper's numbering.
    pub element: i64,
    pub text: Option<String>,
}

impl<'e> RowEmitter<'e> {
    pub fn new(
        evaluator: Evaluator<'e>,
        compiled: &'e CompiledPlan<'e>,
        load_id: i64,
        rejected: &'e RoaringTreemap,
        sink: &'e mut dyn Sink,
        wanted_key: Option<&'e mut WantedKey>,
    ) -> Self {
        Self { evaluator, output: EmitContext { compiled, load_id, rejected, sink, selected: Vec::new(), wanted_key } }
    }

    /// Runs the program with this index.
    pub fn run(&mut self, index: usize, state: &mut StreamState) -> Result<()> {
        let Self { evaluator, output } = self;
        let mut size = 0;
        let program = &output.compiled.programs[index];
        evaluator.allow_visits(program.fields.len() + program.requirements.len());
        if program.needs_size {
            evaluator.select(&program.from, &mut |_, selected| {
                size += u64::from(selected.fault.is_none());
                Ok(())
            })?;
        }
        evaluator.state.accessed.clear();
        let horizon = evaluator.horizon();
        let path = evaluator.tree.node(horizon)?.path;
        let is_only_row = program.has_fixed_depth && evaluator.paths.get(path).info.needs.rows.contains(&index);
        let mut emit = |evaluator: &mut Evaluator<'_>, selected: SelectedNode| {
            let node = *evaluator.tree.node(selected.node)?;
            match selected.fault {
                Some(_) if program.ignores => {}
                Some(violation) => {
                    output.add_faulty_row(program, &node, place_of(evaluator, &node, index), violation, state)?
                }
                None if node.key <= state.done_up_to || selected.node < evaluator.horizon() => {}
                None if program.ignores => evaluator.mark(Access::Whole(selected.node), Flags::IGNORED)?,
                None => {
                    state.selected += 1;
                    let focus = Focus { item: Item::Node(selected.node), position: state.selected, size };
                    output.add_row(evaluator, index, selected.node, &focus, state)?;
                }
            }
            state.flush_if_full(index, output.sink)
        };
        if is_only_row {
            emit(evaluator, SelectedNode { node: horizon, fault: None })
        } else {
            evaluator.select(&program.from, &mut emit)
        }
    }
}

impl EmitContext<'_> {
    fn push_head(&self, node: &Node, position: u32, state: &mut StreamState) {
        let Node { key, line, record, .. } = *node;
        RowHeader { key, load_id: self.load_id, line, record, position }.push_to(&mut state.rows);
        // A retry also maps records that are already loaded, because the merge may need the whole file.
        let is_rejected = record.ordinal().is_some_and(|ordinal| self.rejected.contains(ordinal));
        state.accepted += u64::from(!is_rejected && !node.flags.has_any(Flags::SKIPPED));
    }

    /// Adds a row for an element on which `from` failed, so that the violation is reported.
    #[cold]
    fn add_faulty_row(
        &self,
        program: &Program<'_>,
        node: &Node,
        place: Value<'_>,
        violation: Violation,
        state: &mut StreamState,
    ) -> Result<()> {
        self.push_head(node, node.position, state);
        for field in &program.fields {
            state.rows.push(if field.reading == FieldReading::Place { place } else { Value::Null });
        }
        MappingFaults { row: vec![violation], ..MappingFaults::default() }.store(&mut state.rows)
    }

    fn add_row(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        program_index: usize,
        index: usize,
        focus: &Focus,
        state: &mut StreamState,
    ) -> Result<()> {
        let program = &self.compiled.programs[program_index];
        let node = *evaluator.tree.node(index)?;
        let parent = program.selection.parent.map(|table| self.parent_in(evaluator, table, index)).transpose()?;
        if matches!(parent, Some(None)) {
            evaluator.state.accessed.clear();
            return Ok(());
        }
        let parent = parent.flatten();
        let position = match (program.selection.numbering, parent) {
            (Numbering::Counted, Some(parent)) => state.count_child(evaluator.info(&parent).depth, parent.key),
            _ => node.position,
        };
        self.push_head(&node, position, state);
        evaluator.current = index;
        let mut faults = MappingFaults::default();
        for field in &program.fields {
            if field.needed_children.is_some_and(|names| !names.overlaps(node.children)) {
                state.rows.push(Value::Null);
                continue;
            }
            let accessed = evaluator.state.accessed.len();
            let outcome = match field.reading {
                FieldReading::Parent => {
                    state.rows.push(parent.map(|parent| parent.key).into());
                    Ok(())
                }
                FieldReading::Place => {
                    state.rows.push(place_of(evaluator, &node, program_index));
                    Ok(())
                }
                _ => push_field(evaluator, field, focus, &mut state.rows),
            };
            if let Some(violation) = fault_of(outcome)? {
                faults.fields.insert(field.name.to_owned(), violation);
                state.rows.push(Value::Null);
            }
            if !field.is_delivered {
                evaluator.state.accessed.truncate(accessed);
            }
        }
        evaluator.mark_accessed()?;
        for (name, test) in &program.requirements {
            faults.row.extend(match evaluator.effective_boolean(test, focus) {
                Ok(true) => None,
                Ok(false) => Some(Violation::new("require", format!("the requirement {} is not met", Quoted(name)))),
                Err(error) => fault_of(Err(error))?.map(|violation| Violation {
                    message: format!("{}, in the requirement {}", violation.message, Quoted(name)),
                    ..violation
                }),
            });
        }
        evaluator.state.accessed.clear();
        if let Some(wanted) =
            self.wanted_key.as_mut().filter(|wanted| wanted.element == node.key && wanted.text.is_none())
        {
            wanted.text = key_of_last_row(program, &state.rows);
        }
        faults.store(&mut state.rows)
    }

    /// Finds the nearest ancestor that is a row of `table`, or else the node itself if it is such a row.
    fn parent_in(&mut self, evaluator: &mut Evaluator<'_>, table: TableId, index: usize) -> Result<Option<Node>> {
        let mut above = evaluator.tree.node(index)?.parent;
        while above > 0 {
            if self.is_row_of(evaluator, table, above)? {
                return Ok(Some(*evaluator.tree.node(above)?));
            }
            above = evaluator.tree.node(above)?.parent;
        }
        self.is_row_of(evaluator, table, index)?.then(|| evaluator.tree.node(index).copied()).transpose()
    }

    fn is_row_of(&mut self, evaluator: &mut Evaluator<'_>, table: TableId, index: usize) -> Result<bool> {
        let node = *evaluator.tree.node(index)?;
        let candidates = &evaluator.info(&node).needs.rows;
        for &program in self.compiled.tables[table].iter().filter(|program| candidates.contains(program)) {
            let Program { selection, is_exact, .. } = self.compiled.programs[program];
            if !(is_exact || self.selects(evaluator, program, index)?) {
                continue;
            }
            match selection.parent {
                Some(parent) if self.parent_in(evaluator, parent, index)?.is_none() => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    fn selects(&mut self, evaluator: &mut Evaluator<'_>, program: usize, index: usize) -> Result<bool> {
        if let Some((_, nodes)) = self.selected.iter().find(|&&(known, _)| known == program) {
            return Ok(nodes.contains(index as u64));
        }
        let mut nodes = RoaringTreemap::new();
        let accessed = evaluator.state.accessed.len();
        evaluator.select(&self.compiled.programs[program].from, &mut |_, selected| {
            if selected.fault.is_none() {
                nodes.insert(selected.node as u64);
            }
            Ok(())
        })?;
        evaluator.state.accessed.truncate(accessed);
        let is_selected = nodes.contains(index as u64);
        self.selected.push((program, nodes));
        Ok(is_selected)
    }
}

#[cold]
fn key_of_last_row(program: &Program<'_>, rows: &Rows) -> Option<String> {
    let row = rows.iter().next_back()?;
    let text = |field: usize| {
        Some(row.get(FIRST_FIELD + field)).filter(|value| !value.is_null()).map(|value| value.to_string())
    };
    key_text(program.key_fields.iter().map(|&(name, field)| (name, text(field))))
}

/// The index of the first pattern of a program's `from` that the node matches.
fn place_of(evaluator: &Evaluator<'_>, node: &Node, program: usize) -> Value<'static> {
    let places = evaluator.info(node).needs.places.iter().filter(|&&(matched, _)| matched == program);
    places.map(|&(_, place)| place as u64).min().map(Value::count).into()
}

#[inline]
fn fault_of(outcome: EvalResult<()>) -> Result<Option<Violation>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(EvalError::Fault(violation)) => Ok(Some(*violation)),
        Err(EvalError::Failed(error)) => Err(*error),
    }
}

/// Pushes one value, or nothing on an error.
#[inline]
fn push_field(
    evaluator: &mut Evaluator<'_>,
    field: &FieldProgram<'_>,
    focus: &Focus,
    rows: &mut Rows,
) -> EvalResult<()> {
    let (Some(route), &Item::Node(row)) = (&field.route, &focus.item) else {
        return push_computed(evaluator, field, focus, rows);
    };
    let mut first = None;
    let mut count = 0_u64;
    evaluator.follow(route, row, &mut |evaluator, index| {
        if has_value(evaluator, index, field)? {
            first = first.or(Some(index));
            count += 1;
        }
        Ok(())
    })?;
    match first {
        Some(_) if count > 1 => return Err(several_matches(count).into()),
        Some(index) => return push_node(evaluator, index, field.reading, rows),
        None => rows.push(Value::Null),
    }
    Ok(())
}

fn push_computed(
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
