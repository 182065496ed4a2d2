//! Plans what the ancestors of a table's rows say about a snapshot: which scopes it covers, and its version.
//!
//! The height of a value is the number of levels between a row's element and the ancestor that the value is read from.

use crate::shape::feed::{AbsolutePath, Meta};
use crate::shape::plan::{
    ColumnId, ColumnSource, Field, Input, RowSelection, Selector, SnapshotVersion, Stream, TablePlan,
};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeKind, NodeTest, Reach, Step};

/// The height of a value that is the same for every row of a document.
const DOCUMENT: usize = usize::MAX;

/// `None` unless the table deletes missing rows, and one value of its version holds for a whole scope.
pub(super) fn snapshot_version(table: &TablePlan) -> Option<SnapshotVersion> {
    if table.version().is_empty() || table.delete_missing().is_none() {
        return None;
    }
    let mut kind = SnapshotVersion::OfScope;
    for input in table.row_inputs() {
        let from = &input.rows.selection.as_ref()?.from;
        let root = from.child_steps().map_or(DOCUMENT, |steps| steps.len().saturating_sub(1));
        let version = min_height(input, table.version(), from);
        if version == 0 || version < min_height(input, table.scope(), from).min(root) {
            return None;
        }
        let divides_scope = |&column: &ColumnId| {
            let is_constant = matches!(input.sources[column], ColumnSource::Constant(_));
            height(&input.sources[column], from) > 0 && !is_constant && !table.scope().contains(&column)
        };
        if table.key().iter().any(divides_scope) {
            kind = SnapshotVersion::OfPartOfScope;
        }
    }
    Some(kind)
}

fn min_height(input: &Input, columns: &[ColumnId], from: &Expr) -> usize {
    columns.iter().map(|&column| height(&input.sources[column], from)).min().unwrap_or(DOCUMENT)
}

/// The least height of a value above a row of `from`.
fn height(source: &ColumnSource, from: &Expr) -> usize {
    let of_expression = |expression: &Expr| ancestor_height(expression, from).unwrap_or_else(|| expression.rise());
    match source {
        ColumnSource::Meta(Meta::Line) => 0,
        _ => source.selectors().map(|selector| of_expression(&selector.expression)).min().unwrap_or(DOCUMENT),
    }
}

/// The height of a path that starts with `ancestor::NAME`, if `from` shows how far up that ancestor is.
fn ancestor_height(expression: &Expr, from: &Expr) -> Option<usize> {
    let Expr::Step(Step { axis: Axis::Ancestor, test: NodeTest::Name(wanted, _), predicates, .. }) =
        expression.stages().first()?
    else {
        return None;
    };
    let may_match = |step: &Step| matches!(&step.test, NodeTest::Name(name, _) if name.and(wanted).is_some());
    let steps = from.child_steps()?;
    let mut heights = (1..steps.len()).filter(|height| may_match(steps[steps.len() - 1 - height]));
    let nearest = heights.next()?;
    (predicates.is_empty() && heights.next().is_none()).then_some(nearest)
}

/// Rewrites an expression for the rows of `from` so that its context is their ancestor `levels` levels up.
fn raised(expression: &Expr, from: &Expr, levels: usize) -> Expr {
    let Some(height) = ancestor_height(expression, from) else { return expression.clone().raised(levels) };
    let upwards = (levels..height).map(|_| Expr::parent());
    Expr::path(upwards.chain(expression.stages().iter().skip(1).cloned()).collect())
}

/// Gives each input a stream of scopes, if loads delete within scopes whose values all come from the rows' ancestors.
pub(super) fn add_scope_streams(table: &mut TablePlan) {
    if !table.deletes_in_scope() {
        return;
    }
    let scope = table.scope().to_vec();
    let version = if table.snapshot_version.is_some() { table.version().to_vec() } else { Vec::new() };
    let time = table.scd2().map(|scd2| scd2.valid_from);
    for input in table.inputs.iter_mut().filter(|input| !input.is_delete) {
        // A snapshot of an `scd2` table is a scope at one time.
        add_scope_stream(input, &[scope.as_slice(), time.as_slice()].concat(), &version);
    }
}

/// Whether a column is read from above the rows in every input, so that a snapshot as a whole has a value for it.
pub(super) fn is_above_rows(table: &TablePlan, column: ColumnId) -> bool {
    let is_above = |input: &Input| {
        input.rows.selection.as_ref().is_none_or(|selection| height(&input.sources[column], &selection.from) > 0)
    };
    table.row_inputs().all(is_above)
}

fn add_scope_stream(input: &mut Input, scope: &[ColumnId], version: &[ColumnId]) {
    let Some(RowSelection { from, .. }) = &input.rows.selection else { return };
    if scope.iter().any(|&column| matches!(input.sources[column], ColumnSource::Null)) {
        return;
    }
    let Some((path, levels)) = ancestor_path(from, min_height(input, scope, from)) else { return };
    let version = if min_height(input, version, from) >= levels { version } else { &[] };
    if scope.is_empty() && version.is_empty() {
        return;
    }
    let raised_field = |field: &Field| {
        let raise =
            |selector: Selector| Selector { expression: raised(&selector.expression, from, levels), ..selector };
        Field { name: field.name.clone(), selector: field.selector.clone().map(raise) }
    };
    let fields_of = |&column: &ColumnId| input.sources[column].fields().into_iter().map(raised_field);
    let version_fields = version.iter().flat_map(fields_of).map(Field::optional);
    let fields: Vec<Field> = scope.iter().flat_map(fields_of).chain(version_fields).collect();
    let name = format!("scopes of {}", input.rows.name);
    input.scopes = Some(Stream::new(name, Some(RowSelection::of(path)), fields.iter()));
    input.scope_stream_columns = [scope, version].concat();
}

/// The path of the ancestors at most `max_levels` above the elements of `from`, and how many levels up they are.
fn ancestor_path(from: &Expr, max_levels: usize) -> Option<(AbsolutePath, usize)> {
    let stages = from.stages();
    let is_child = |stage: &&Expr| matches!(stage, Expr::Step(Step { axis: Axis::Child, .. }));
    let levels = stages.iter().skip(2).rev().take_while(is_child).count().min(max_levels);
    let expression = match max_levels {
        DOCUMENT if from.child_steps().is_none() => {
            Expr::path(vec![Expr::Root, Expr::step(Axis::Child, NameTest::default())])
        }
        _ if levels == 0 => return None,
        _ => Expr::path(stages[..stages.len() - levels].to_vec()),
    };
    let patterns = Reach::default().add_selection(&expression).ok()?;
    let selects_elements = patterns.iter().all(|pattern| pattern.kind() == Some(NodeKind::Element));
    selects_elements.then_some((AbsolutePath { expression, patterns }, levels))
}
