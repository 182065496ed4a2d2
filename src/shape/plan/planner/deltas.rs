//! Plans `snapshot` and `partial`: the tests that tell a delta from a full delivery.

use indexmap::IndexSet;

use super::Planner;
use super::draft::FromPath;
use crate::error::{Error, Result};
use crate::shape::feed::{AbsolutePath, TableSection};
use crate::shape::plan::{
    ColumnSource, Field, FieldReading, PartialFields, Presence, RowSelection, Selector, Stream, TablePlan,
};
use crate::shape::xpath::{Axis, Expr, Function, NameTest, Reach};

/// A set of child tables is a 64-bit number.
const MAX_CHILD_TABLES: usize = 62;

/// A field with the effective boolean value of an expression. `name` must identify the expression.
fn test_field(name: &str, test: Expr) -> Field {
    let truth = Expr::Call(Function::Not, vec![Expr::Call(Function::Not, vec![test])]);
    Field::selected(Selector::new(name, truth, FieldReading::AsSent))
}

impl Planner<'_> {
    /// The test is evaluated once for each document, with its root element as the context.
    pub(super) fn add_snapshot_test(&mut self, table: &mut TablePlan, section: &TableSection) -> Result<()> {
        let Some(test) = &section.snapshot else { return Ok(()) };
        let error = |reason: String| self.file.error(test.span(), format!("snapshot: {reason}"));
        let path = roots_of(table)?;
        let expression = self.file.expression(test.get_ref()).map_err(error)?;
        if expression.rise() > 0 && !expression.is_absolute() {
            let example = "exists(/catalog/full)";
            return Err(error(format!(
                "the test is for a whole document, so it starts at the root, as {example} does"
            )));
        }
        let nodes = self.root_nodes(&path);
        let roots = [FromPath { text: "/*", path: path.clone(), nodes, columns: None }];
        let bound = self.bind("snapshot", test.get_ref(), test.span(), &roots)?.remove(0);
        let field = test_field(&format!("boolean({})", test.get_ref()), bound.expression);
        let name = format!("documents of {}", table.name);
        table.snapshot_test = Some(Stream::new(name, Some(RowSelection::of(path)), [&field].into_iter()));
        Ok(())
    }

    /// Call while the table has only its inputs of rows.
    pub(super) fn add_partial(
        &mut self,
        table: &mut TablePlan,
        section: &TableSection,
        origins: &[FromPath<'_>],
    ) -> Result<()> {
        let Some(test) = &section.partial else { return Ok(()) };
        let tests = self.bind("partial", test.get_ref(), test.span(), origins)?;
        let identifying = table.unique_columns();
        for (input, bound) in table.inputs.iter_mut().zip(tests) {
            let presence =
                |(id, source)| if identifying.contains(&id) { Presence::Always } else { presence_of(source) };
            let partial = PartialFields {
                test: test_field(&format!("boolean({})", test.get_ref()), bound.expression),
                presence: input.sources.iter_enumerated().map(presence).collect(),
            };
            let tested = partial.presence.iter().filter_map(|presence| match presence {
                Presence::Tested(field) => Some(field),
                Presence::Always | Presence::UnlessNull => None,
            });
            let fields = input.rows.fields.iter().chain([&partial.test]).chain(tested);
            input.rows = Stream::new(input.rows.name.clone(), input.rows.selection.clone(), fields);
            input.partial = Some(partial);
        }
        Ok(())
    }

    pub(super) fn check_child_counts(&self) -> Result<()> {
        for (id, table) in self.plan.tables.iter_enumerated() {
            if (table.has_partial_rows() || table.scd2().is_some()) && self.plan.children(id).count() > MAX_CHILD_TABLES
            {
                let name = &table.name;
                return Err(Error::Usage(format!(
                    "with partial or scd2, {name} may have {MAX_CHILD_TABLES} child tables"
                )));
            }
        }
        Ok(())
    }
}

/// The path of the root elements that a table takes rows from.
fn roots_of(table: &TablePlan) -> Result<AbsolutePath> {
    let firsts = table.patterns().filter_map(|pattern| pattern.0.first());
    let tests: IndexSet<NameTest> =
        firsts.map(|step| if step.is_deep { NameTest::default() } else { step.test.clone() }).collect();
    let mut paths: Vec<Expr> =
        tests.into_iter().map(|test| Expr::path(vec![Expr::Root, Expr::step(Axis::Child, test)])).collect();
    let expression = if paths.len() == 1 { paths.remove(0) } else { Expr::Union(paths) };
    let patterns = Reach::default().add_selection(&expression).map_err(|mistake| Error::internal(mistake.reason))?;
    Ok(AbsolutePath { expression, patterns })
}

/// A lookup needs all its values, so it is absent if any of them is.
fn presence_of(source: &ColumnSource) -> Presence {
    let selectors: Vec<&Selector> = source.selectors().collect();
    match source {
        ColumnSource::Null => Presence::UnlessNull,
        _ if selectors.iter().any(|selector| selector.reading == FieldReading::Extra) => Presence::UnlessNull,
        _ if selectors.is_empty() => Presence::Always,
        _ => {
            let texts: Vec<&str> = selectors.iter().map(|selector| selector.text.as_str()).collect();
            let tests = selectors.iter().map(|selector| selects_something(&selector.expression));
            let field = test_field(&format!("present({})", texts.join(", ")), Expr::And(tests.collect()));
            // A load that was staged before a file brought the column has no such field, and no value either.
            Presence::Tested(field.undelivered().optional())
        }
    }
}

/// A function gives a value even for no input, as `normalize-space(name)` does, so the paths within it are tested.
/// Where it also reads the row's ancestors, only its paths from the row count.
fn selects_something(expression: &Expr) -> Expr {
    let mut paths = Vec::new();
    collect_paths(expression, &mut paths);
    if paths.iter().any(|path| path.rise() == 0) {
        paths.retain(|path| path.rise() == 0);
    }
    if paths.is_empty() {
        return Expr::Call(Function::True, Vec::new());
    }
    Expr::Or(paths.into_iter().map(|path| Expr::Call(Function::Exists, vec![path.clone()])).collect())
}

fn collect_paths<'e>(expression: &'e Expr, paths: &mut Vec<&'e Expr>) {
    if expression.selects_nodes() || matches!(expression, Expr::Path { .. }) {
        paths.push(expression);
    } else {
        expression.operands().iter().for_each(|operand| collect_paths(operand, paths));
    }
}
