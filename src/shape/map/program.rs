//! Compiles a plan into one program for each stream, and the rules that paths are matched against.

use super::path_table::{PatternRule, RuleAction};
use super::route::{RouteStep, route_of};
use crate::error::{Error, Result};
use crate::shape::plan::{ColumnSource, FieldReading, PerTable, Plan, RowSelection, Stream};
use crate::shape::xpath::{ChainLevel, Expr, Function, NameBits, Need, PathPattern, Reach, ResultUse};

pub struct FieldProgram<'a> {
    pub name: &'a str,
    pub expression: Expr,
    /// The fast form of `expression`, if it has one.
    pub route: Option<Vec<RouteStep>>,
    /// See [`Expr::needed_children`].
    pub needed_children: Option<NameBits>,
    pub reading: FieldReading,
    /// Whether the values that the field reads count as mapped.
    pub is_delivered: bool,
}

pub struct Program<'a> {
    pub selection: &'a RowSelection,
    /// Yields its nodes in document order.
    pub from: Expr,
    /// Every element that matches the patterns is a row.
    pub is_exact: bool,
    /// As `is_exact`, and all rows are at one depth, so none contains another.
    pub has_fixed_depth: bool,
    /// Some expression calls `last()` for the row.
    pub needs_size: bool,
    /// Some expression calls `position()` for the row.
    pub needs_position: bool,
    /// A row waits for the element `rise` levels above it, and for the element at the depth `max_horizon`.
    pub rise: usize,
    pub max_horizon: usize,
    pub fields: Vec<FieldProgram<'a>>,
    /// The name of each key column, and the index of its field.
    pub key_fields: Vec<(&'a str, usize)>,
    /// The `require` tests, with their names.
    pub requirements: Vec<(&'a str, Expr)>,
    /// The program emits no rows, and only marks its elements as ignored.
    pub ignores: bool,
}

pub struct CompiledPlan<'a> {
    /// Starts with the programs of [`Plan::streams`], in that order.
    pub programs: Vec<Program<'a>>,
    /// For each table, the programs that emit its rows.
    pub tables: PerTable<Vec<usize>>,
    /// The programs that emit rows or deletes, as opposed to scopes.
    pub inputs: Vec<usize>,
    /// The number of steps in all routes.
    pub route_steps: usize,
}

pub fn compile(plan: &Plan) -> Result<(CompiledPlan<'_>, Vec<PatternRule>)> {
    let mut compiler =
        PlanCompiler { plan, programs: Vec::new(), rules: Vec::new(), route_steps: 0, reach: Reach::default() };
    let mut tables: PerTable<Vec<usize>> = plan.tables.iter().map(|_| Vec::new()).collect();
    let mut inputs = Vec::new();
    for (row_programs, table) in tables.iter_mut().zip(&plan.tables) {
        for input in &table.inputs {
            if !input.is_delete {
                row_programs.push(compiler.programs.len());
            }
            inputs.push(compiler.programs.len());
            for pattern in input.rows.selection.iter().flat_map(|selection| &selection.patterns) {
                compiler.add_rule(pattern, RuleAction::Named);
            }
            let program = compiler.programs.len();
            std::iter::once(&input.rows).chain(&input.scopes).try_for_each(|stream| compiler.add_stream(stream))?;
            for column in table.sent_key(input) {
                if let ColumnSource::Field(field, _) = &input.sources[column] {
                    let key_field = (table.columns[column].name(), input.rows.index_of(&field.name)?);
                    compiler.programs[program].key_fields.push(key_field);
                }
            }
        }
    }
    plan.snapshot_tests().try_for_each(|stream| compiler.add_stream(stream))?;
    plan.ignored.iter().try_for_each(|selection| compiler.add_ignored(selection))?;
    let keep = |Need { pattern, anchor, purpose }| PatternRule { pattern, anchor, action: RuleAction::Keep(purpose) };
    compiler.rules.extend(compiler.reach.needs.into_iter().map(keep));
    Ok((
        CompiledPlan { programs: compiler.programs, tables, inputs, route_steps: compiler.route_steps },
        compiler.rules,
    ))
}

struct PlanCompiler<'a> {
    plan: &'a Plan,
    programs: Vec<Program<'a>>,
    rules: Vec<PatternRule>,
    route_steps: usize,
    /// The needs of all programs so far, and the waits of the current program.
    reach: Reach,
}

impl<'a> PlanCompiler<'a> {
    fn add_stream(&mut self, stream: &'a Stream) -> Result<()> {
        let not_xml = || Error::internal(format_args!("the rows of {} do not come from XML", stream.name));
        let selection = stream.selection.as_ref().ok_or_else(not_xml)?;
        let mut program = self.start(selection)?;
        for field in &stream.fields {
            let selector = field.selector.as_ref().ok_or_else(not_xml)?;
            let using = match selector.reading {
                FieldReading::Key | FieldReading::Parent | FieldReading::Place | FieldReading::Marker => {
                    ResultUse::Presence
                }
                FieldReading::Extra => ResultUse::Extra,
                _ => ResultUse::InnerXml,
            };
            let expression = self.add_expression(&mut program, &selector.expression, selection, using)?;
            let is_read = !matches!(selector.reading, FieldReading::Parent | FieldReading::Place);
            program.fields.push(FieldProgram {
                name: &field.name,
                needed_children: selector.expression.needed_children().filter(|_| is_read),
                expression,
                route: route_of(&selector.expression, &mut self.route_steps),
                reading: selector.reading,
                is_delivered: selector.is_delivered,
            });
        }
        for (name, test) in &selection.requirements {
            let test = self.add_expression(&mut program, test, selection, ResultUse::Presence)?;
            program.requirements.push((name, test));
        }
        self.finish(program);
        Ok(())
    }

    fn add_ignored(&mut self, selection: &'a RowSelection) -> Result<()> {
        if selection.from.is_pattern() {
            selection.patterns.iter().for_each(|pattern| self.add_rule(pattern, RuleAction::Ignored));
            return Ok(());
        }
        let mut program = Program { ignores: true, ..self.start(selection)? };
        self.add_expression(&mut program, &Expr::Context, selection, ResultUse::All)?;
        self.finish(program);
        Ok(())
    }

    /// A child row is emitted only under a row of its parent table, so it also waits for the parent's selection.
    fn start(&mut self, selection: &'a RowSelection) -> Result<Program<'a>> {
        let parents = std::iter::successors(selection.parent, |&table| self.plan.tables[table].parent());
        let inputs = parents.flat_map(|table| &self.plan.tables[table].inputs).filter(|input| !input.is_delete);
        for awaited in inputs.filter_map(|input| input.rows.selection.as_ref()).chain([selection]) {
            self.reach.add_selection(&awaited.from).map_err(|error| Error::internal(error.reason))?;
        }
        let from = selection.from.clone().with_cached_tests();
        Ok(Program {
            selection,
            from: if from.is_ordered() { from } else { Expr::Union(vec![from]) },
            is_exact: selection.from.is_pattern(),
            has_fixed_depth: selection.from.is_pattern() && has_fixed_depth(&selection.patterns),
            needs_size: false,
            needs_position: false,
            rise: 0,
            max_horizon: usize::MAX,
            fields: Vec::new(),
            key_fields: Vec::new(),
            requirements: Vec::new(),
            ignores: false,
        })
    }

    fn add_expression(
        &mut self,
        program: &mut Program<'a>,
        expression: &Expr,
        rows: &RowSelection,
        using: ResultUse,
    ) -> Result<Expr> {
        program.needs_size |= expression.calls(Function::Last);
        program.needs_position |= expression.calls(Function::Position);
        self.reach.add(expression, &rows.patterns, using).map_err(|error| Error::internal(error.reason))?;
        Ok(expression.clone().with_caches())
    }

    fn finish(&mut self, mut program: Program<'a>) {
        let index = self.programs.len();
        for level in std::mem::take(&mut self.reach.waits) {
            match level {
                ChainLevel::Row(levels) => program.rise = program.rise.max(levels),
                ChainLevel::Depth(depth) => program.max_horizon = program.max_horizon.min(depth),
                ChainLevel::Matching(pattern, levels) => {
                    self.add_rule(&pattern, RuleAction::Wait { program: index, levels })
                }
            }
        }
        program.selection.patterns.iter().for_each(|pattern| self.add_rule(pattern, RuleAction::Row(index)));
        if program.selection.patterns.len() > 1 {
            for (place, pattern) in program.selection.patterns.iter().enumerate() {
                self.add_rule(pattern, RuleAction::Place { program: index, place });
            }
        }
        self.programs.push(program);
    }

    fn add_rule(&mut self, pattern: &PathPattern, action: RuleAction) {
        self.rules.push(PatternRule { pattern: pattern.clone(), anchor: 0, action });
    }
}

fn has_fixed_depth(patterns: &[PathPattern]) -> bool {
    let is_fixed = |pattern: &PathPattern| pattern.0.iter().all(|step| !step.is_deep);
    patterns.iter().all(|pattern| is_fixed(pattern) && pattern.0.len() == patterns[0].0.len())
}
