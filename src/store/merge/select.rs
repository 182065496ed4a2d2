//! Builds the query that reads a route's rows, and the values around them, from the staging tables.
//!
//! A table is joined only when a value or a test needs it. What occurs once is a join; what may
//! occur several times is a subquery, so that it never multiplies the rows.

use std::collections::HashMap;

use super::Staged;
use crate::shape::plan::{Field, Route, Selector, Step, Test};
use crate::shape::table::Table;
use crate::store::sql::quote;
use crate::value::ColumnType;

/// A selector as SQL.
pub struct Selected {
    pub value: String,
    pub column_type: ColumnType,
    /// How many values there are, if there can be several.
    pub count: Option<String>,
}

/// The JOIN clauses of one query or subquery.
#[derive(Default)]
struct Joins {
    clauses: Vec<String>,
    /// The alias of each child or part that is joined, by its owner's alias and its name.
    known: HashMap<(String, String), String>,
}

pub struct Select<'a> {
    staged: &'a Staged<'a>,
    route: &'a Route,
    /// The index of the highest step that is joined. Step n has the alias `rn`.
    top: usize,
    ancestors: Vec<String>,
    joins: Joins,
    conditions: Vec<String>,
    aliases: usize,
}

impl<'a> Select<'a> {
    /// `None` if the loads have no row on the route.
    pub fn new(staged: &'a Staged<'a>, route: &'a Route) -> Option<Self> {
        let (steps, tally) = (&route.steps, &staged.tally);
        let has_top = if route.from_root { tally.has_edge(None, steps[0].table) } else { tally.has(steps[0].table) };
        if !has_top || !steps.windows(2).all(|pair| tally.has_edge(Some(pair[0].table), pair[1].table)) {
            return None;
        }
        let conditions = vec![staged.belongs(&format!("r{}", route.depth()))];
        let mut select = Self {
            staged,
            route,
            top: route.depth(),
            ancestors: Vec::new(),
            joins: Joins::default(),
            conditions,
            aliases: 0,
        };
        for (index, step) in steps.iter().enumerate() {
            // Tables follow types, so a table may hold rows from other places in the document too.
            if tally.has_several_parents(step.table) && index > 0 {
                select.ancestor(index - 1);
            } else if tally.has_several_parents(step.table) && route.from_root {
                let root = select.ancestor(0);
                select.conditions.push(staged.is_top(&root));
            }
            if !step.tests.is_empty() {
                let alias = select.ancestor(index);
                let passed = select.in_main(|select, joins| select.tests(joins, &alias, step.table, &step.tests));
                select.conditions.extend(passed);
            }
        }
        Some(select)
    }

    /// `FROM … WHERE …`, once all the values have been asked for.
    pub fn source(&self) -> String {
        let (depth, joins) = (self.route.depth(), self.ancestors.iter().chain(&self.joins.clauses));
        let joins: String = joins.map(|clause| format!("\n{clause}")).collect();
        format!("FROM {} AS r{depth}{joins}\nWHERE {}", self.name(self.route.table()), self.conditions.join(" AND "))
    }

    /// `None` if the loads have no such value.
    pub fn value(&mut self, selector: &Selector) -> Option<Selected> {
        let (tally, anchor) = (&self.staged.tally, self.route.steps[selector.from].table);
        let table = selector
            .steps
            .iter()
            .try_fold(anchor, |parent, step| tally.has_edge(Some(parent), step.table).then_some(step.table))?;
        let (name, column_type) = match selector.field {
            Field::System(name) => (name, ColumnType::BigInt),
            Field::Column(index) if tally.0.get(&table)?.filled.contains(&index) => {
                let name = &self.staged.layout.tables[table].columns[index].name;
                (name.as_str(), self.staged.tables.get(&table)?.column(name)?.column_type)
            }
            Field::Column(_) => return None,
        };
        if name == "_id" && selector.steps.is_empty() && selector.guard.is_empty() {
            return Some(Selected { value: self.id(selector.from), column_type, count: None });
        }
        let has_room = self.ancestors.len() + self.joins.clauses.len() + selector.steps.len() + self.top + 3
            <= self.staged.engine.abilities().max_joins;
        if !selector.steps.is_empty() && (selector.needs_subquery() || !has_room) {
            return Some(self.subquery(selector, table, name, column_type));
        }
        let anchor = self.ancestor(selector.from);
        let value = self.in_main(|select, joins| {
            let alias = selector.steps.iter().fold(anchor, |parent, step| select.child(joins, &parent, step.table));
            let (column, guard) =
                (select.column(joins, &alias, table, name), select.tests(joins, &alias, table, &selector.guard));
            if guard.is_empty() { column } else { format!("CASE WHEN {} THEN {column} END", guard.join(" AND ")) }
        });
        Some(Selected { value, column_type, count: None })
    }

    /// The id of the row at a step of the route, which the step below it has too.
    pub fn id(&mut self, step: usize) -> String {
        if step == self.route.depth() {
            format!("r{step}._id")
        } else {
            self.staged.parent_id(&self.ancestor(step + 1))
        }
    }

    fn subquery(&mut self, selector: &Selector, table: usize, name: &str, column_type: ColumnType) -> Selected {
        let (mut joins, mut conditions, mut tables) = (Joins::default(), Vec::new(), Vec::new());
        let (mut parent_id, mut alias) = (self.id(selector.from), String::new());
        for step in &selector.steps {
            alias = self.alias();
            tables.push(format!("{} AS {alias}", self.name(step.table)));
            conditions.push(format!("{alias}._parent_id = {parent_id}"));
            conditions.extend(self.tests(&mut joins, &alias, step.table, &step.tests));
            parent_id = format!("{alias}._id");
        }
        let column = self.column(&mut joins, &alias, table, name);
        conditions.extend(self.tests(&mut joins, &alias, table, &selector.guard));
        let from = format!(
            "FROM {} {} WHERE {} AND {column} IS NOT NULL",
            tables.join(" CROSS JOIN "),
            joins.clauses.join(" "),
            conditions.join(" AND ")
        );
        let count = selector.steps.iter().any(Step::may_give_several).then(|| format!("(SELECT count(*) {from})"));
        Selected { value: format!("(SELECT {column} {from} LIMIT 1)"), column_type, count }
    }

    fn tests(&mut self, joins: &mut Joins, alias: &str, table: usize, tests: &[Test]) -> Vec<String> {
        let condition = |(index, test): (usize, &Test)| match test {
            Test::Never => "1 = 0".to_owned(),
            Test::Position(place) if index == 0 => format!("{alias}._pos = {place}"),
            Test::Position(place) => {
                let (other, mut inner) = (self.alias(), Joins::default());
                let passed = self.tests(&mut inner, &other, table, &tests[..index]).join(" AND ");
                let from = format!("FROM {} AS {other} {}", self.name(table), inner.clauses.join(" "));
                format!(
                    "{place} = (SELECT count(*) {from} WHERE {other}._parent_id = {alias}._parent_id AND {other}._pos <= {alias}._pos AND {passed})"
                )
            }
            Test::Present(columns) => {
                let names = columns.iter().map(|&column| &self.staged.layout.tables[table].columns[column].name);
                format!(
                    "({})",
                    names
                        .map(|name| format!("{} IS NOT NULL", self.column(joins, alias, table, name)))
                        .collect::<Vec<_>>()
                        .join(" OR ")
                )
            }
            Test::Equals { child: None, column, text } => self.equals(joins, alias, table, *column, text),
            Test::Equals { child: Some(child), .. } if !self.staged.tally.has(*child) => "1 = 0".to_owned(),
            Test::Equals { child: Some(child), column, text } => {
                let (other, mut inner) = (self.alias(), Joins::default());
                let equals = self.equals(&mut inner, &other, *child, *column, text);
                format!(
                    "EXISTS (SELECT 1 FROM {} AS {other} {} WHERE {other}._parent_id = {alias}._id AND {equals})",
                    self.name(*child),
                    inner.clauses.join(" ")
                )
            }
        };
        tests.iter().enumerate().map(condition).collect()
    }

    fn equals(&self, joins: &mut Joins, alias: &str, table: usize, column: usize, text: &str) -> String {
        let column = &self.staged.layout.tables[table].columns[column];
        let stored = self.staged.tables.get(&table).and_then(|table| table.column(&column.name));
        match stored.and_then(|stored| self.staged.converter.convert(text, stored.column_type, &mut None).ok()) {
            Some(value) => {
                format!("{} = {}", self.column(joins, alias, table, &column.name), self.staged.engine.literal(value))
            }
            None => "1 = 0".to_owned(),
        }
    }

    fn ancestor(&mut self, step: usize) -> String {
        while self.top > step {
            self.top -= 1;
            let (alias, below) = (format!("r{}", self.top), self.top + 1);
            let name = self.name(self.route.steps[self.top].table);
            let parent_id = self.staged.parent_id(&format!("r{below}"));
            self.ancestors
                .push(format!("JOIN {name} AS {alias} ON {alias}._id = {parent_id}{}", self.narrowed(&alias)));
        }
        format!("r{step}")
    }

    fn child(&mut self, joins: &mut Joins, parent: &str, table: usize) -> String {
        let key = (parent.to_owned(), self.name(table));
        joins.known.get(&key).cloned().unwrap_or_else(|| {
            let alias = self.alias();
            joins.clauses.push(format!(
                "LEFT JOIN {} AS {alias} ON {alias}._parent_id = {parent}._id{}",
                key.1,
                self.narrowed(&alias)
            ));
            joins.known.entry(key).or_insert(alias).clone()
        })
    }

    fn column(&self, joins: &mut Joins, alias: &str, table: usize, name: &str) -> String {
        let Some((stored, (part, _))) =
            self.staged.tables.get(&table).and_then(|stored| Some((stored, stored.find(name)?)))
        else {
            return "NULL".to_owned();
        };
        let (own, part_name) = (Table::alias(alias, part), stored.parts[part].name.sql());
        if part > 0 && joins.known.insert((alias.to_owned(), part_name.clone()), own.clone()).is_none() {
            joins
                .clauses
                .push(format!("LEFT JOIN {part_name} AS {own} ON {own}._id = {alias}._id{}", self.narrowed(&own)));
        }
        format!("{own}.{}", quote(name))
    }

    /// A hash join reads the whole of a table unless it is told which loads matter.
    fn narrowed(&self, alias: &str) -> String {
        if self.staged.engine.abilities().joins_by_hashing {
            format!(" AND {}", self.staged.belongs(alias))
        } else {
            String::new()
        }
    }

    fn in_main<T>(&mut self, build: impl FnOnce(&mut Self, &mut Joins) -> T) -> T {
        let mut joins = std::mem::take(&mut self.joins);
        let built = build(self, &mut joins);
        self.joins = joins;
        built
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("c{}", self.aliases)
    }

    fn name(&self, table: usize) -> String {
        quote(&self.staged.layout.tables[table].staging_name)
    }
}
