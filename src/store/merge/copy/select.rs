//! Builds the query that reads the rows of one join path from the staging tables, with the elements that fold into
//! them. A table is joined only when a value needs it.

use std::collections::HashMap;

use crate::shape::layout::FoldedColumn;
use crate::shape::plan::JoinPath;
use crate::sql::{Ident, Sql};
use crate::store::stage::StagedElements;
use crate::table::StoredTable;
use crate::value::ColumnType;

/// A staged value as SQL.
pub struct StagedValue {
    pub value: Sql,
    pub column_type: ColumnType,
}

/// The JOIN clauses of one query or subquery.
#[derive(Default)]
struct Joins {
    clauses: Vec<Sql>,
    /// The alias of each joined child or part, by its owner's alias and its table name.
    known: HashMap<(Sql, Sql), Sql>,
}

/// The n-th element type of the join path has the alias `rn`.
pub struct StagedQuery<'a> {
    staged: &'a StagedElements<'a>,
    join_path: &'a JoinPath,
    /// The index of the highest ancestor that is joined so far.
    top: usize,
    ancestors: Vec<Sql>,
    joins: Joins,
    conditions: Vec<Sql>,
    alias_count: usize,
}

impl<'a> StagedQuery<'a> {
    pub fn new(staged: &'a StagedElements<'a>, join_path: &'a JoinPath) -> Self {
        let depth = join_path.chain.len() - 1;
        let conditions = vec![staged.load_filter(path_alias(depth))];
        let mut select = Self {
            staged,
            join_path,
            top: depth,
            ancestors: Vec::new(),
            joins: Joins::default(),
            conditions,
            alias_count: 0,
        };
        // Tables follow types, so a table may hold rows from other places in the document too.
        for (index, _) in
            join_path.chain.iter().enumerate().filter(|&(_, &table)| staged.tally.has_several_parents(table))
        {
            if index > 0 {
                select.ancestor(index - 1);
            } else if join_path.from_root {
                let root = select.ancestor(0);
                select.conditions.push(staged.has_no_staged_parent(&root));
            }
        }
        select
    }

    fn depth(&self) -> usize {
        self.join_path.chain.len() - 1
    }

    /// A column that every staging table has, for the selected rows.
    pub fn system_column(&self, column: &'static str) -> Sql {
        sql!("{}.{column}", path_alias(self.depth()), column)
    }

    /// The id of the ancestor at this index of the join path. Its child has that id too, which saves a join.
    pub fn ancestor_id(&mut self, index: usize) -> Sql {
        sql!("{}._parent_id", self.ancestor(index + 1))
    }

    /// `FROM … WHERE …`. Call after all values have been requested.
    pub fn source(&self) -> Sql {
        sql!(
            "FROM {table} AS {alias}{joins}\nWHERE {conditions}",
            table = self.name(self.join_path.chain[self.depth()]),
            alias = path_alias(self.depth()),
            joins = Sql::join(self.ancestors.iter().chain(&self.joins.clauses).map(|join| sql!("\n{join}", join)), ""),
            conditions = Sql::all(&self.conditions)
        )
    }

    /// `None` if the loads have no such value.
    pub fn value(&mut self, folded: &FoldedColumn) -> Option<StagedValue> {
        let staged = self.staged;
        let element = self.join_path.chain[self.depth()];
        let descend = |parent: usize, &child: &usize| staged.tally.has_edge(Some(parent), child).then_some(child);
        folded.route.iter().try_fold(element, descend)?;
        staged.tally.0.get(&folded.table)?.filled.get(&folded.column)?;
        let name = &staged.layout.tables[folded.table].columns[folded.column].name;
        let stored = staged.tables.get(&folded.table)?;
        let (part, column) = stored.find(name)?;

        let joined = self.ancestors.len() + self.joins.clauses.len() + folded.route.len() + self.top + 3;
        let value = if folded.route.is_empty() || joined <= staged.engine.capabilities().max_joins {
            let alias = folded.route.iter().fold(path_alias(self.depth()), |parent, &child| self.child(parent, child));
            self.joins.column(staged, &alias, stored, part, name)
        } else {
            self.subquery(&folded.route, stored, part, name)
        };
        Some(StagedValue { value, column_type: column.column_type })
    }

    /// Selects a value that would exceed the engine's limit on joins. The value is in `part` of the last table of
    /// `route`.
    fn subquery(&mut self, route: &[usize], stored: &StoredTable, part: usize, name: &str) -> Sql {
        let mut tables = Vec::new();
        let mut links = Vec::new();
        let mut alias = path_alias(self.depth());
        for &table in route {
            let parent = std::mem::replace(&mut alias, self.alias());
            tables.push(sql!("{} AS {alias}", self.name(table), alias));
            links.push(sql!("{alias}._parent_id = {parent}._id", alias, parent));
        }
        let mut joins = Joins::default();
        let query = sql!(
            "SELECT {column} FROM {tables} {joins} WHERE {links} AND {column} IS NOT NULL",
            column = joins.column(self.staged, &alias, stored, part, name),
            tables = Sql::join(tables, " CROSS JOIN "),
            joins = Sql::join(&joins.clauses, " "),
            links = Sql::all(links)
        );
        sql!("({})", self.staged.engine.limited(&query, 1))
    }

    /// Joins the ancestors up to the one at this index of the join path, and returns that ancestor's alias.
    fn ancestor(&mut self, index: usize) -> Sql {
        while self.top > index {
            let child = path_alias(self.top);
            self.top -= 1;
            let alias = path_alias(self.top);
            let table = self.name(self.join_path.chain[self.top]);
            let condition = sql!("{alias}._id = {child}._parent_id", alias, child);
            self.ancestors.push(join(self.staged, &table, &alias, &condition));
        }
        path_alias(index)
    }

    fn child(&mut self, parent: Sql, table: usize) -> Sql {
        let table = self.name(table);
        let key = (parent.clone(), table.clone());
        if let Some(alias) = self.joins.known.get(&key) {
            return alias.clone();
        }
        let alias = self.alias();
        let condition = sql!("{alias}._parent_id = {parent}._id", alias, parent);
        self.joins.clauses.push(sql!("LEFT {}", join(self.staged, &table, &alias, &condition)));
        self.joins.known.insert(key, alias.clone());
        alias
    }

    fn alias(&mut self) -> Sql {
        self.alias_count += 1;
        sql!("c{}", self.alias_count)
    }

    fn name(&self, table: usize) -> Sql {
        Sql::of(Ident(&self.staged.layout.tables[table].staging_name))
    }
}

impl Joins {
    /// A column in a part of the table that is known as `alias`. Joins the part if necessary.
    fn column(
        &mut self,
        staged: &StagedElements<'_>,
        alias: &Sql,
        table: &StoredTable,
        part: usize,
        name: &str,
    ) -> Sql {
        let part_alias = StoredTable::alias(alias, part);
        let part_name = Sql::of(&table.parts[part].name);
        if part > 0 && self.known.insert((alias.clone(), part_name.clone()), part_alias.clone()).is_none() {
            let condition = sql!("{part_alias}._id = {alias}._id", part_alias, alias);
            self.clauses.push(sql!("LEFT {}", join(staged, &part_name, &part_alias, &condition)));
        }
        sql!("{part_alias}.{}", Ident(name), part_alias)
    }
}

fn path_alias(index: usize) -> Sql {
    sql!("r{index}", index)
}

fn join(staged: &StagedElements<'_>, table: &Sql, alias: &Sql, condition: &Sql) -> Sql {
    // A hash join reads the whole table unless it is told which loads matter.
    let of_loads = staged.engine.capabilities().has_hash_joins.then(|| sql!(" AND {}", staged.load_filter(alias)));
    sql!("JOIN {table} AS {alias} ON {condition}{of_loads}", table, alias, condition, of_loads)
}
