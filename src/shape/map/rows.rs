//! Makes a program's rows within the element at its horizon.

use roaring::RoaringTreemap;

use super::evaluate::{Evaluator, Focus, Halt, Item, Outcome, Selected, Touch};
use super::program::{Compiled, FieldProgram, Program};
use super::row::{FIRST_FIELD, Faults, Head};
use super::stream::StreamState;
use super::tree::{Flags, Node, Slot};
use crate::error::{Error, Result};
use crate::problem::{Quoted, Violation};
use crate::shape::plan::{Numbering, Reading};
use crate::shape::sink::Sink;
use crate::value::{ColumnType, Rows, Value, decode_hex};

pub struct RowMaker<'e> {
    evaluator: Evaluator<'e>,
    output: Output<'e>,
}

/// All that making a row takes besides the evaluator, which is busy with `from` meanwhile.
struct Output<'e> {
    compiled: &'e Compiled<'e>,
    load_id: i64,
    set_aside: &'e RoaringTreemap,
    sink: &'e mut dyn Sink,
    /// The nodes that some programs select, as far as a child has asked.
    selected: Vec<(usize, RoaringTreemap)>,
}

impl<'e> RowMaker<'e> {
    pub fn new(
        evaluator: Evaluator<'e>,
        compiled: &'e Compiled<'e>,
        load_id: i64,
        set_aside: &'e RoaringTreemap,
        sink: &'e mut dyn Sink,
    ) -> Self {
        Self { evaluator, output: Output { compiled, load_id, set_aside, sink, selected: Vec::new() } }
    }

    /// For the program with this index.
    pub fn run(&mut self, index: usize, state: &mut StreamState) -> Result<()> {
        let (Self { evaluator, output }, mut size) = (self, 0);
        let program = &output.compiled.programs[index];
        if program.needs_size {
            evaluator.select(&program.from, &mut |_, selected| {
                size += u64::from(selected.fault.is_none());
                Ok(())
            })?;
        }
        evaluator.memory.touched.clear();
        let horizon = evaluator.horizon();
        let place = evaluator.tree.node(horizon)?.place;
        let is_only_row = program.is_level && evaluator.places.get(place).traits.wants.rows.contains(&index);
        let mut take = |evaluator: &mut Evaluator<'_>, selected: Selected| {
            let node = *evaluator.tree.node(selected.node)?;
            match selected.fault {
                Some(_) if program.ignores => {}
                Some(violation) => output.add_faulty_row(&node, violation, state)?,
                None if node.key <= state.done_up_to || selected.node < evaluator.horizon() => {}
                None if program.ignores => evaluator.mark(Touch::Whole(selected.node), Flags::IGNORED)?,
                None => {
                    state.selected += 1;
                    let focus = Focus { item: Item::Node(selected.node), position: state.selected, size };
                    output.add_row(evaluator, program, selected.node, &focus, state)?;
                }
            }
            state.flush_if_full(index, output.sink)
        };
        if is_only_row {
            take(evaluator, Selected { node: horizon, fault: None })
        } else {
            evaluator.select(&program.from, &mut take)
        }
    }
}

impl Output<'_> {
    fn push_head(&self, node: &Node, position: u32, state: &mut StreamState) {
        let Node { key, line, record, .. } = *node;
        Head { key, load_id: self.load_id, line, record, position }.push_to(&mut state.rows);
        // A retry maps the records that are loaded already too, since the merge may need all that the file has.
        let is_set_aside = record.ordinal().is_some_and(|ordinal| self.set_aside.contains(ordinal));
        state.live += u64::from(!is_set_aside && !node.flags.has(Flags::PASSED_OVER));
    }

    /// For an element of which it cannot be told whether it is a row.
    #[cold]
    fn add_faulty_row(&self, node: &Node, violation: Violation, state: &mut StreamState) -> Result<()> {
        self.push_head(node, node.position, state);
        (FIRST_FIELD..state.rows.width()).for_each(|_| state.rows.push(Value::Null));
        Faults { row: vec![violation], ..Faults::default() }.store(&mut state.rows)
    }

    fn add_row(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        program: &Program<'_>,
        index: usize,
        focus: &Focus,
        state: &mut StreamState,
    ) -> Result<()> {
        let node = *evaluator.tree.node(index)?;
        let parent = program.selection.parent.map(|table| self.parent_in(evaluator, table, index)).transpose()?;
        if matches!(parent, Some(None)) {
            evaluator.memory.touched.clear();
            return Ok(());
        }
        let parent = parent.flatten();
        let position = match (program.selection.numbering, parent) {
            (Numbering::Counted, Some(parent)) => state.count_child(evaluator.traits(&parent).depth, parent.key),
            _ => node.position,
        };
        self.push_head(&node, position, state);
        let mut faults = Faults::default();
        for field in &program.fields {
            let touched = evaluator.memory.touched.len();
            let outcome = match field.reading {
                Reading::Parent => {
                    state.rows.push(parent.map(|parent| parent.key).into());
                    Ok(())
                }
                _ => push_field(evaluator, field, focus, &mut state.rows),
            };
            if let Some(violation) = fault_of(outcome)? {
                faults.fields.insert(field.name.to_owned(), violation);
                state.rows.push(Value::Null);
            }
            if !field.is_delivered {
                evaluator.memory.touched.truncate(touched);
            }
        }
        evaluator.mark_touched()?;
        for (name, test) in &program.requirements {
            faults.row.extend(match evaluator.truth(test, focus) {
                Ok(true) => None,
                Ok(false) => Some(Violation::new("require", format!("the requirement {} is not met", Quoted(name)))),
                Err(halt) => fault_of(Err(halt))?.map(|own| Violation {
                    message: format!("{}, in the requirement {}", own.message, Quoted(name)),
                    ..own
                }),
            });
        }
        evaluator.memory.touched.clear();
        faults.store(&mut state.rows)
    }

    /// The nearest ancestor of a node that is a row of a table, or failing that the node itself if it is one.
    fn parent_in(&mut self, evaluator: &mut Evaluator<'_>, table: usize, index: usize) -> Result<Option<Node>> {
        let mut above = evaluator.tree.node(index)?.parent;
        while above > 0 {
            if self.is_row_of(evaluator, table, above)? {
                return Ok(Some(*evaluator.tree.node(above)?));
            }
            above = evaluator.tree.node(above)?.parent;
        }
        self.is_row_of(evaluator, table, index)?.then(|| evaluator.tree.node(index).copied()).transpose()
    }

    fn is_row_of(&mut self, evaluator: &mut Evaluator<'_>, table: usize, index: usize) -> Result<bool> {
        let node = *evaluator.tree.node(index)?;
        let candidates = &evaluator.traits(&node).wants.rows;
        for &own in self.compiled.tables[table].iter().filter(|own| candidates.contains(own)) {
            let Program { selection, is_exact, .. } = self.compiled.programs[own];
            if !(is_exact || self.selects(evaluator, own, index)?) {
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
        if let Some((_, nodes)) = self.selected.iter().find(|&&(own, _)| own == program) {
            return Ok(nodes.contains(index as u64));
        }
        let (mut nodes, touched) = (RoaringTreemap::new(), evaluator.memory.touched.len());
        evaluator.select(&self.compiled.programs[program].from, &mut |_, selected| {
            nodes.extend(selected.fault.is_none().then_some(selected.node as u64));
            Ok(())
        })?;
        evaluator.memory.touched.truncate(touched);
        let is_selected = nodes.contains(index as u64);
        self.selected.push((program, nodes));
        Ok(is_selected)
    }
}

#[inline]
fn fault_of(outcome: Outcome<()>) -> Result<Option<Violation>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(Halt::Fault(violation)) => Ok(Some(*violation)),
        Err(Halt::Failed(error)) => Err(*error),
    }
}

/// Pushes one value, unless it fails.
#[inline]
fn push_field(evaluator: &mut Evaluator<'_>, field: &FieldProgram<'_>, focus: &Focus, rows: &mut Rows) -> Outcome<()> {
    if let (Some(route), &Item::Node(row)) = (&field.route, &focus.item) {
        let (mut first, mut count) = (None, 0_u64);
        evaluator.follow(route, row, &mut |evaluator, index| {
            if has_value(evaluator, index, field)? {
                (first, count) = (first.or(Some(index)), count + 1);
            }
            Ok(())
        })?;
        match first {
            Some(_) if count > 1 => return Err(several(count).into()),
            Some(index) => return push_node(evaluator, index, field.reading, rows),
            None => rows.push(Value::Null),
        }
        return Ok(());
    }
    push_computed(evaluator, field, focus, rows)
}

fn push_computed(
    evaluator: &mut Evaluator<'_>,
    field: &FieldProgram<'_>,
    focus: &Focus,
    rows: &mut Rows,
) -> Outcome<()> {
    let (mut first, mut count) = (None, 0_u64);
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
        Some(_) if count > 1 => return Err(several(count).into()),
        Some(Item::Node(index)) => return push_node(evaluator, index, field.reading, rows),
        Some(Item::Atom(atom)) => atom.push_to(rows)?,
        None => rows.push(Value::Null),
    }
    Ok(())
}

#[inline(always)]
fn has_value(evaluator: &mut Evaluator<'_>, index: usize, field: &FieldProgram<'_>) -> Outcome<bool> {
    let node = evaluator.tree.node(index)?;
    if !node.flags.has(Flags::NULL | Flags::UNSTAGED) {
        return Ok(true);
    }
    let flags = node.flags;
    let has_value = gives_value(flags, field.reading);
    // What is loaded as NULL has gone into the column too.
    evaluator.memory.touched.extend((!has_value && flags.has(Flags::NULL)).then_some(Touch::Own(index)));
    Ok(has_value)
}

fn gives_value(flags: Flags, reading: Reading) -> bool {
    match reading {
        Reading::Key | Reading::Parent | Reading::Extra => true,
        Reading::Staged => !flags.has(Flags::NULL | Flags::UNSTAGED),
        _ if !flags.has(Flags::UNSTAGED) => !flags.has(Flags::NULL),
        _ if flags.has(Flags::HAS_CHILDREN) => flags.has(Flags::HOLDS_TEXT),
        _ => true,
    }
}

#[inline]
fn push_node(evaluator: &mut Evaluator<'_>, index: usize, reading: Reading, rows: &mut Rows) -> Outcome<()> {
    let &Node { place, flags, key, texts, .. } = evaluator.tree.node(index)?;
    let (standing, converter) = (&evaluator.places.get(place).traits.standing, evaluator.converter);
    let (slot, touch) = match reading {
        Reading::Key | Reading::Parent => {
            rows.push(key.into());
            return Ok(());
        }
        Reading::Extra => (Slot::Extra, Touch::Extra(index)),
        _ if flags.has(Flags::MARKUP) => (Slot::Own, Touch::Markup(index)),
        _ if flags.has(Flags::HAS_CHILDREN) && flags.has(Flags::UNSTAGED) => (Slot::InnerXml, Touch::Markup(index)),
        _ => (Slot::Own, Touch::Own(index)),
    };
    evaluator.memory.touched.push(touch);
    let value_type = standing.value_type.filter(|_| !flags.has(Flags::HAS_CHILDREN) || matches!(slot, Slot::Own));
    match (evaluator.tree.text(texts, slot)?, reading, value_type) {
        (None, Reading::Extra, _) => rows.push(Value::Null),
        (None, ..) if matches!(slot, Slot::InnerXml) => return Err(evaluator.limits.value_too_long().into()),
        (None, ..) => return Err(Error::internal("the mapper has not kept a value").into()),
        (Some(text), Reading::Bytes, _) if flags.has(Flags::HEX) => rows.push(Value::Bytes(&decode_hex(text)?)),
        (Some(text), Reading::Typed | Reading::Staged, _) if standing.is_type_name() => {
            rows.push(text.trim_ascii().rsplit(':').next().into());
        }
        (Some(text), Reading::Day, Some(ColumnType::Timestamp)) => rows.push(Value::Text(text)),
        (Some(text), Reading::Typed | Reading::Staged | Reading::Day, Some(to)) if !to.is_text() => {
            rows.push(converter.convert(text, to, &mut None)?);
        }
        (Some(text), ..) => rows.push(Value::Text(text)),
    }
    Ok(())
}

#[cold]
fn several(count: u64) -> Violation {
    Violation::new("several", format!("the path matches {count} times, but a column holds one value")).hint(
        "[1] or [@name='value'] on a step picks one, string-join(…, ' ') joins them, and a child table takes them all",
    )
}
