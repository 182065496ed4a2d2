//! Plans `snapshot` and `partial`: the tests that tell a delta from a full delivery.

use indexmap::IndexSet;

use super::Planner;
use super::draft::FromPath;
use super::presence::{presence_of, test_field};
use crate::error::{Error, Result};
use crate::shape::feed::{AbsolutePath, TableSection};
use crate::shape::plan::{PartialFields, Presence, RowSelection, Stream, TablePlan};
use crate::shape::xpath::{Axis, Expr, NameTest, Reach};

/// A set of child tables is a 64-bit number.
const MAX_CHILD_TABLES: usize = 62;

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
            let keys = identifying.iter().flat_map(|&id| input.sources[id].selectors());
            let keys: Vec<&Expr> = keys.map(|selector| &selector.expression).collect();
            let presence =
                |(id, source)| if identifying.contains(&id) { Presence::Always } else { presence_of(source, &keys) };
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
