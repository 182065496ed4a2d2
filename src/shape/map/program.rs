//! A plan, compiled: a program for each of its streams, and the patterns that the places are matched against.

use super::evaluate::{RouteStep, route_of};
use super::places::{Role, Watch};
use crate::error::{Error, Result};
use crate::shape::plan::{Plan, Reading, Selection, Stream};
use crate::shape::xpath::{Expr, Function, Level, Need, Pattern, Reach, Use};

pub struct FieldProgram<'a> {
    pub name: &'a str,
    pub expression: Expr,
    /// The same, if it is that simple.
    pub route: Option<Vec<RouteStep>>,
    pub reading: Reading,
    /// What it reads counts as mapped.
    pub is_delivered: bool,
}

pub struct Program<'a> {
    pub selection: &'a Selection,
    /// It gives its nodes in the order of the document.
    pub from: Expr,
    /// Every element in one of its places is a row.
    pub is_exact: bool,
    /// Moreover they all stand at one depth, so none is within another.
    pub is_level: bool,
    /// Some expression calls `last()` for the row.
    pub needs_size: bool,
    /// The same for `position()`.
    pub needs_position: bool,
    /// A row waits for the element so many levels above it, and for that at this depth.
    pub rise: usize,
    pub max_horizon: usize,
    pub fields: Vec<FieldProgram<'a>>,
    /// Each with its name.
    pub requirements: Vec<(&'a str, Expr)>,
    /// It makes no rows, and only accepts its elements as unmapped.
    pub ignores: bool,
}

pub struct Compiled<'a> {
    /// First those of [`Plan::streams`], in that order.
    pub programs: Vec<Program<'a>>,
    /// For each table, the programs that make its rows.
    pub tables: Vec<Vec<usize>>,
    /// The programs that make rows or deletes, rather than scopes.
    pub inputs: Vec<usize>,
}

pub fn compile(plan: &Plan) -> Result<(Compiled<'_>, Vec<Watch>)> {
    let mut compiler = Compiler { plan, programs: Vec::new(), watches: Vec::new(), needs: Reach::default() };
    let mut tables = vec![Vec::new(); plan.tables.len()];
    let mut inputs = Vec::new();
    for (own, table) in tables.iter_mut().zip(&plan.tables) {
        for input in &table.inputs {
            own.extend((!input.deletes).then_some(compiler.programs.len()));
            inputs.push(compiler.programs.len());
            for pattern in input.rows.selection.iter().flat_map(|selection| &selection.patterns) {
                compiler.watch(pattern, Role::Named);
            }
            std::iter::once(&input.rows).chain(&input.scopes).try_for_each(|stream| compiler.add_stream(stream))?;
        }
    }
    plan.ignored.iter().try_for_each(|selection| compiler.add_ignored(selection))?;
    let keep = |Need { pattern, anchor, purpose }| Watch { pattern, anchor, role: Role::Keep(purpose) };
    compiler.watches.extend(compiler.needs.needs.into_iter().map(keep));
    Ok((Compiled { programs: compiler.programs, tables, inputs }, compiler.watches))
}

struct Compiler<'a> {
    plan: &'a Plan,
    programs: Vec<Program<'a>>,
    watches: Vec<Watch>,
    /// Those of all programs, and the waits of the current one.
    needs: Reach,
}

impl<'a> Compiler<'a> {
    fn add_stream(&mut self, stream: &'a Stream) -> Result<()> {
        let not_xml = || Error::internal(format_args!("the rows of {} do not come from XML", stream.name));
        let selection = stream.selection.as_ref().ok_or_else(not_xml)?;
        let mut program = self.start(selection)?;
        for field in &stream.fields {
            let selector = field.selector.as_ref().ok_or_else(not_xml)?;
            let using = match selector.reading {
                Reading::Key | Reading::Parent => Use::Presence,
                Reading::Extra => Use::Extra,
                _ => Use::InnerXml,
            };
            let expression = self.add_expression(&mut program, &selector.expression, selection, using)?;
            program.fields.push(FieldProgram {
                name: &field.name,
                expression,
                route: route_of(&selector.expression),
                reading: selector.reading,
                is_delivered: selector.is_delivered,
            });
        }
        for (name, test) in &selection.requirements {
            let test = self.add_expression(&mut program, test, selection, Use::Presence)?;
            program.requirements.push((name, test));
        }
        self.finish(program);
        Ok(())
    }

    fn add_ignored(&mut self, selection: &'a Selection) -> Result<()> {
        if selection.from.is_pattern() {
            selection.patterns.iter().for_each(|pattern| self.watch(pattern, Role::Ignored));
            return Ok(());
        }
        let mut program = Program { ignores: true, ..self.start(selection)? };
        self.add_expression(&mut program, &Expr::Context, selection, Use::All)?;
        self.finish(program);
        Ok(())
    }

    /// A child's row is made only under a row of its parent, so it waits for that to be selected too.
    fn start(&mut self, selection: &'a Selection) -> Result<Program<'a>> {
        let parents = std::iter::successors(selection.parent, |&table| self.plan.tables[table].parent());
        let inputs = parents.flat_map(|table| &self.plan.tables[table].inputs).filter(|input| !input.deletes);
        for own in inputs.filter_map(|input| input.rows.selection.as_ref()).chain([selection]) {
            self.needs.add_selection(&own.from).map_err(|mistake| Error::internal(mistake.reason))?;
        }
        let from = selection.from.clone().with_cached_tests();
        Ok(Program {
            selection,
            from: if from.is_ordered() { from } else { Expr::Union(vec![from]) },
            is_exact: selection.from.is_pattern(),
            is_level: selection.from.is_pattern() && is_level(&selection.patterns),
            needs_size: false,
            needs_position: false,
            rise: 0,
            max_horizon: usize::MAX,
            fields: Vec::new(),
            requirements: Vec::new(),
            ignores: false,
        })
    }

    fn add_expression(
        &mut self,
        program: &mut Program<'a>,
        expression: &Expr,
        rows: &Selection,
        using: Use,
    ) -> Result<Expr> {
        program.needs_size |= expression.calls(Function::Last);
        program.needs_position |= expression.calls(Function::Position);
        self.needs.add(expression, &rows.patterns, using).map_err(|mistake| Error::internal(mistake.reason))?;
        Ok(expression.clone().with_caches())
    }

    fn finish(&mut self, mut program: Program<'a>) {
        let index = self.programs.len();
        for level in std::mem::take(&mut self.needs.waits) {
            match level {
                Level::Row(levels) => program.rise = program.rise.max(levels),
                Level::Depth(depth) => program.max_horizon = program.max_horizon.min(depth),
                Level::Matching(pattern, levels) => self.watch(&pattern, Role::Wait(index, levels)),
            }
        }
        program.selection.patterns.iter().for_each(|pattern| self.watch(pattern, Role::Row(index)));
        self.programs.push(program);
    }

    fn watch(&mut self, pattern: &Pattern, role: Role) {
        self.watches.push(Watch { pattern: pattern.clone(), anchor: 0, role });
    }
}

fn is_level(patterns: &[Pattern]) -> bool {
    let has_fixed_depth = |pattern: &Pattern| pattern.0.iter().all(|hop| !hop.is_deep);
    patterns.iter().all(|pattern| has_fixed_depth(pattern) && pattern.0.len() == patterns[0].0.len())
}
