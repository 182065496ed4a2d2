//! What the elements above a table's rows say about a snapshot: which scopes it has, and how new it is.

use super::{Field, Input, Selection, Selector, Source, Stream, TablePlan};
use crate::shape::feed::{AbsolutePath, Meta};
use crate::shape::xpath::{Axis, Expr, Kind, NameTest, NodeTest, Reach, Step};

/// The height of a value that is the same for every row of a document.
const DOCUMENT: usize = usize::MAX;

/// How a `version` that is read from above the rows relates to their scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SnapshotVersion {
    /// The element that has the version stands for the scope.
    OfScope,
    /// The key tells several such elements apart within a scope, so each may have a version of its own.
    OfPartOfScope,
}

/// `None` unless the table deletes missing rows, and one value of its version holds for a whole scope.
pub(super) fn snapshot_version(table: &TablePlan) -> Option<SnapshotVersion> {
    if table.version().is_empty() || table.delete_missing().is_none() {
        return None;
    }
    let mut kind = SnapshotVersion::OfScope;
    for input in table.inputs.iter().filter(|input| !input.deletes) {
        let from = &input.rows.selection.as_ref()?.from;
        let height_of = |column: usize| height(&input.sources[column], from);
        let lowest = |columns: &[usize]| columns.iter().map(|&column| height_of(column)).min().unwrap_or(DOCUMENT);
        let root = from.child_steps().map_or(DOCUMENT, |steps| steps.len().saturating_sub(1));
        let version = lowest(table.version());
        if version == 0 || version < lowest(table.scope()).min(root) {
            return None;
        }
        let divides_scope = |&column: &usize| {
            let is_constant = matches!(input.sources[column], Source::Constant(_));
            height_of(column) > 0 && !is_constant && !table.scope().contains(&column)
        };
        if table.key().iter().any(divides_scope) {
            kind = SnapshotVersion::OfPartOfScope;
        }
    }
    Some(kind)
}

/// How many levels above a row of `from` a value stands, at the least.
fn height(source: &Source, from: &Expr) -> usize {
    let of_expression = |expression: &Expr| ancestor_height(expression, from).unwrap_or_else(|| expression.rise());
    match source {
        Source::Meta(Meta::Line) => 0,
        _ => source.selectors().map(|selector| of_expression(&selector.expression)).min().unwrap_or(DOCUMENT),
    }
}

/// For a path that starts with `ancestor::NAME`, where `from` shows how far up that is.
fn ancestor_height(expression: &Expr, from: &Expr) -> Option<usize> {
    let Expr::Step(Step { axis: Axis::Ancestor, test: NodeTest::Name(wanted, _), predicates }) =
        expression.stages().first()?
    else {
        return None;
    };
    let may_match = |step: &Step| matches!(&step.test, NodeTest::Name(name, _) if name.and(wanted).is_some());
    let steps = from.child_steps()?;
    let mut heights = (1..steps.len()).filter(|height| may_match(steps[steps.len() - 1 - height]));
    heights.next().filter(|_| predicates.is_empty() && heights.next().is_none())
}

/// An expression for the rows of `from`, as it reads at the elements so many levels above them.
fn raised(expression: &Expr, from: &Expr, levels: usize) -> Expr {
    let Some(height) = ancestor_height(expression, from) else { return expression.clone().raised(levels) };
    let upwards = (levels..height).map(|_| Expr::parent());
    Expr::path(upwards.chain(expression.stages().iter().skip(1).cloned()).collect())
}

/// Gives each input the stream of its scopes, where a load deletes within scopes whose values all stand above the rows.
pub(super) fn add_scope_streams(table: &mut TablePlan) {
    if !table.deletes_in_scope() {
        return;
    }
    let scope = table.scope().to_vec();
    let version = if table.snapshot_version.is_some() { table.version().to_vec() } else { Vec::new() };
    for input in table.inputs.iter_mut().filter(|input| !input.deletes) {
        add_scope_stream(input, &scope, &version);
    }
}

fn add_scope_stream(input: &mut Input, scope: &[usize], version: &[usize]) {
    let sources = |columns: &[usize]| columns.iter().map(|&column| &input.sources[column]).collect::<Vec<&Source>>();
    let Some(Selection { from, .. }) = &input.rows.selection else { return };
    let rise = |columns: &[usize]| sources(columns).iter().map(|source| height(source, from)).min().unwrap_or(DOCUMENT);
    if sources(scope).iter().any(|source| matches!(source, Source::Null)) {
        return;
    }
    let Some((path, levels)) = holders(from, rise(scope)) else { return };
    let version = if rise(version) >= levels { version } else { &[] };
    if scope.is_empty() && version.is_empty() {
        return;
    }
    let raised_field = |field: &Field| {
        let raise =
            |selector: Selector| Selector { expression: raised(&selector.expression, from, levels), ..selector };
        Field { name: field.name.clone(), selector: field.selector.clone().map(raise) }
    };
    let fields_of = |columns: &[usize]| sources(columns).into_iter().flat_map(Source::fields).map(raised_field);
    let fields: Vec<Field> = fields_of(scope).chain(fields_of(version).map(Field::optional)).collect();
    let name = format!("scopes of {}", input.rows.name);
    input.scopes = Some(Stream::new(name, Some(Selection::of(path)), fields.iter()));
    input.scope_stream_columns = [scope, version].concat();
}

/// The path of the elements up to `rise` levels above those of `from`, and how many levels that is.
fn holders(from: &Expr, rise: usize) -> Option<(AbsolutePath, usize)> {
    let stages = from.stages();
    let is_child = |stage: &&Expr| matches!(stage, Expr::Step(Step { axis: Axis::Child, .. }));
    let levels = stages.iter().skip(2).rev().take_while(is_child).count().min(rise);
    let expression = match rise {
        DOCUMENT if from.child_steps().is_none() => {
            Expr::path(vec![Expr::Root, Expr::step(Axis::Child, NameTest::default())])
        }
        _ if levels == 0 => return None,
        _ => Expr::path(stages[..stages.len() - levels].to_vec()),
    };
    let patterns = Reach::default().add_selection(&expression).ok()?;
    let selects_elements = patterns.iter().all(|pattern| pattern.kind() == Some(Kind::Element));
    selects_elements.then_some((AbsolutePath { expression, patterns }, levels))
}
