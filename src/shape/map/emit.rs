//! Emits a program's rows from the element at its horizon.

use roaring::RoaringTreemap;

use super::evaluate::{Access, EvalError, EvalResult, Evaluator, Focus, Item, SelectedNode};
use super::fields::{push_field, push_routed};
use super::path_table::PathTable;
use super::program::{CompiledPlan, Program};
use super::row::{FIRST_FIELD, MappingFaults, RowHeader};
use super::stream::StreamState;
use super::tree::{Flags, Node};
use crate::error::Result;
use crate::problem::{Quoted, Violation, key_text};
use crate::shape::plan::{FieldReading, Numbering, TableId};
use crate::shape::sink::Sink;
use crate::value::{Rows, Value};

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
        evaluator.state.passed_paths.resize(compiled.route_steps, PathTable::DOCUMENT);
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
            match field.reading {
                FieldReading::Parent => state.rows.push(parent.map(|parent| parent.key).into()),
                FieldReading::Place => state.rows.push(place_of(evaluator, &node, program_index)),
                _ if push_routed(evaluator, field, index, &node, &mut state.rows)? => {}
                _ => {
                    let accessed = evaluator.state.accessed.len();
                    if let Some(violation) = fault_of(push_field(evaluator, field, focus, &mut state.rows))? {
                        faults.fields.insert(field.name.to_owned(), violation);
                        state.rows.push(Value::Null);
                    }
                    if !field.is_delivered {
                        evaluator.state.accessed.truncate(accessed);
                    }
                }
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
