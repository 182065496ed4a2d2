//! Builds the query that reads one way's rows, and those that fold into them, from the staging tables.
//! A table is joined only when a value needs it.

use std::collections::HashMap;

use crate::shape::layout::Folded;
use crate::shape::plan::Way;
use crate::shape::table::Table;
use crate::sql::quote;
use crate::store::stage::StagedElements;
use crate::value::ColumnType;

/// A staged value as SQL.
pub struct Selected {
    pub value: String,
    pub column_type: ColumnType,
}

/// The JOIN clauses of one query or subquery.
#[derive(Default)]
struct Joins {
    clauses: Vec<String>,
    /// The alias of each child or part that is joined, by its owner's alias and its name.
    known: HashMap<(String, String), String>,
}

/// The n-th element type of the way has the alias `rn`.
pub struct Select<'a> {
    staged: &'a StagedElements<'a>,
    way: &'a Way,
    /// The index of the highest one that is joined.
    top: usize,
    ancestors: Vec<String>,
    joins: Joins,
    conditions: Vec<String>,
    aliases: usize,
}

impl<'a> Select<'a> {
    pub fn new(staged: &'a StagedElements<'a>, way: &'a Way) -> Self {
        let depth = way.chain.len() - 1;
        let conditions = vec![staged.belongs(&format!("r{depth}"))];
        let (ancestors, joins) = (Vec::new(), Joins::default());
        let mut select = Self { staged, way, top: depth, ancestors, joins, conditions, aliases: 0 };
        // Tables follow types, so a table may hold rows from other places in the document too.
        for (index, _) in way.chain.iter().enumerate().filter(|&(_, &table)| staged.tally.has_several_parents(table)) {
            if index > 0 {
                select.ancestor(index - 1);
            } else if way.from_root {
                let root = select.ancestor(0);
                select.conditions.push(staged.is_top(&root));
            }
        }
        select
    }

    fn depth(&self) -> usize {
        self.way.chain.len() - 1
    }

    /// A column of the rows themselves that every staging table has.
    pub fn system(&self, column: &str) -> String {
        format!("r{}.{column}", self.depth())
    }

    /// The id of the rows' ancestor with this index in the way, which the one below it has too.
    pub fn ancestor_id(&mut self, index: usize) -> String {
        format!("{}._parent_id", self.ancestor(index + 1))
    }

    /// `FROM … WHERE …`, once all the values have been asked for.
    pub fn source(&self) -> String {
        let joins: String = self.ancestors.iter().chain(&self.joins.clauses).map(|own| format!("\n{own}")).collect();
        let (depth, conditions) = (self.depth(), self.conditions.join(" AND "));
        format!("FROM {} AS r{depth}{joins}\nWHERE {conditions}", self.name(self.way.chain[depth]))
    }

    /// `None` if the loads have no such value.
    pub fn value(&mut self, folded: &Folded) -> Option<Selected> {
        let (staged, own) = (self.staged, self.way.chain[self.depth()]);
        folded
            .route
            .iter()
            .try_fold(own, |parent, &child| staged.tally.has_edge(Some(parent), child).then_some(child))?;
        staged.tally.0.get(&folded.table)?.filled.get(&folded.column)?;
        let (name, stored) =
            (&staged.layout.tables[folded.table].columns[folded.column].name, staged.tables.get(&folded.table)?);
        let (part, column) = stored.find(name)?;

        let joined = self.ancestors.len() + self.joins.clauses.len() + folded.route.len() + self.top + 3;
        let value = if folded.route.is_empty() || joined <= staged.engine.abilities().max_joins {
            let alias =
                folded.route.iter().fold(format!("r{}", self.depth()), |parent, &child| self.child(parent, child));
            self.joins.column(staged, &alias, stored, part, name)
        } else {
            self.subquery(&folded.route, stored, part, name)
        };
        Some(Selected { value, column_type: column.column_type })
    }

    /// For a value that one more join would be too many for. It is in this part of the last table of `route`.
    fn subquery(&mut self, route: &[usize], stored: &Table, part: usize, name: &str) -> String {
        let (mut tables, mut conditions, mut alias) = (Vec::new(), Vec::new(), format!("r{}", self.depth()));
        for &table in route {
            let parent = std::mem::replace(&mut alias, self.alias());
            tables.push(format!("{} AS {alias}", self.name(table)));
            conditions.push(format!("{alias}._parent_id = {parent}._id"));
        }
        let mut joins = Joins::default();
        let column = joins.column(self.staged, &alias, stored, part, name);
        let (tables, joins, conditions) =
            (tables.join(" CROSS JOIN "), joins.clauses.join(" "), conditions.join(" AND "));
        format!("(SELECT {column} FROM {tables} {joins} WHERE {conditions} AND {column} IS NOT NULL LIMIT 1)")
    }

    fn ancestor(&mut self, index: usize) -> String {
        while self.top > index {
            let (below, alias) = (self.top, format!("r{}", self.top - 1));
            self.top -= 1;
            let (name, narrowed) = (self.name(self.way.chain[self.top]), narrowed(self.staged, &alias));
            self.ancestors.push(format!("JOIN {name} AS {alias} ON {alias}._id = r{below}._parent_id{narrowed}"));
        }
        format!("r{index}")
    }

    fn child(&mut self, parent: String, table: usize) -> String {
        let key = (parent, self.name(table));
        if let Some(alias) = self.joins.known.get(&key) {
            return alias.clone();
        }
        let (alias, (parent, name)) = (self.alias(), &key);
        let narrowed = narrowed(self.staged, &alias);
        self.joins.clauses.push(format!("LEFT JOIN {name} AS {alias} ON {alias}._parent_id = {parent}._id{narrowed}"));
        self.joins.known.insert(key, alias.clone());
        alias
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("c{}", self.aliases)
    }

    fn name(&self, table: usize) -> String {
        quote(&self.staged.layout.tables[table].staging_name)
    }
}

impl Joins {
    /// A column in a part of the table that has the alias.
    fn column(&mut self, staged: &StagedElements<'_>, alias: &str, table: &Table, part: usize, name: &str) -> String {
        let (own, part_name) = (Table::alias(alias, part), table.parts[part].name.sql());
        if part > 0 && self.known.insert((alias.to_owned(), part_name.clone()), own.clone()).is_none() {
            let narrowed = narrowed(staged, &own);
            self.clauses.push(format!("LEFT JOIN {part_name} AS {own} ON {own}._id = {alias}._id{narrowed}"));
        }
        format!("{own}.{}", quote(name))
    }
}

/// A hash join reads the whole of a table unless it is told which loads matter.
fn narrowed(staged: &StagedElements<'_>, alias: &str) -> String {
    if staged.engine.abilities().joins_by_hashing { format!(" AND {}", staged.belongs(alias)) } else { String::new() }
}
