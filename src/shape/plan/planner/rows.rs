//! Plans the columns of a table from `rows`: the name of each match, all that folds into it, and the single values of its
//! ancestors.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::Planner;
use super::draft::{ColumnDraft, FromPath};
use crate::error::Result;
use crate::read::model::Name;
use crate::shape::feed::TableSection;
use crate::shape::layout::{ElementColumn, ElementPart, FoldedColumn, NameRequest, join_steps};
use crate::shape::plan::node::ElementNode;
use crate::shape::plan::{ColumnPlan, ColumnSource, Field, FieldReading, LayoutNode, Selector};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step};
use crate::table::TableName;
use crate::value::ColumnType;

/// In a clash of names, every column of the row's element beats those of its ancestors.
const ANCESTOR_RANK: u8 = 100;

/// An ancestor with more single values than this is a container of unlike things, and gives only its attributes.
const MAX_ANCESTOR_COLUMNS: usize = 500;

/// An element type above a table's rows.
struct Ancestor {
    table: usize,
    /// The steps from a row to the ancestor.
    steps: Vec<Expr>,
}

/// The parts of the layout that hold a table's rows, or lead to them.
struct RowParts<'a> {
    tables: HashSet<usize>,
    /// Each simple child that is a row, with the table that has its columns.
    leaves: HashSet<(usize, &'a Name)>,
}

impl<'a> RowParts<'a> {
    fn new(rows: &[&'a ElementNode], ancestors: &[Ancestor]) -> Self {
        let tables = ancestors.iter().map(|ancestor| ancestor.table).chain(rows.iter().map(|row| row.table)).collect();
        Self { tables, leaves: rows.iter().filter_map(|row| Some((row.table, row.leaf.as_ref()?))).collect() }
    }

    /// Whether a column of an ancestor belongs to a row or a nearer ancestor, or is the markup that the rows stand in.
    fn contains(&self, folded: &FoldedColumn, column: &ElementColumn) -> bool {
        let is_content = matches!(column.part, ElementPart::Text | ElementPart::PlainText | ElementPart::Extra);
        match &column.child {
            _ if folded.route.iter().any(|table| self.tables.contains(table)) => true,
            Some(child) => self.leaves.contains(&(folded.table, child)),
            None => folded.route.is_empty() && is_content,
        }
    }
}

impl Planner<'_> {
    pub(super) fn row_columns(
        &mut self,
        table: &TableName,
        title: Range<usize>,
        section: &TableSection,
        origins: &[FromPath<'_>],
    ) -> Result<Vec<ColumnDraft>> {
        let mut columns = Vec::new();
        for origin in origins {
            columns.extend(self.name_columns(origin, title.clone())?);
            columns.extend(self.folded_columns(table, title.clone(), section, origins)?);
            columns.extend(self.ancestor_columns(table, title.clone(), origin));
        }
        Ok(columns)
    }

    /// `_name` if the path can match several names, and `_namespace` if those are from several namespaces.
    fn name_columns(&self, origin: &FromPath<'_>, span: Range<usize>) -> Result<Vec<ColumnDraft>> {
        let last_steps = origin.path.patterns.iter().filter_map(|pattern| pattern.0.last());
        let names: HashSet<Option<&str>> = last_steps.map(|step| step.test.local.as_deref()).collect();
        let elements = origin.nodes.iter().filter_map(LayoutNode::as_element);
        let namespaces: HashSet<&str> = elements.map(|element| &*element.name(self.layout).namespace).collect();
        let wanted = [
            (names.len() > 1 || names.contains(&None)).then_some(("_name", "local-name()")),
            (namespaces.len() > 1).then_some(("_namespace", "namespace-uri()")),
        ];
        let mut columns = Vec::new();
        for (name, text) in wanted.into_iter().flatten() {
            let expression = self.file.expression(text).map_err(|reason| self.file.error(span.clone(), reason))?;
            let field = Field::selected(Selector::new(text, expression, FieldReading::AsSent));
            let sources = vec![ColumnSource::Field(field, origin.label())];
            columns.push(ColumnDraft::new(ColumnPlan::new(name, ColumnType::Text), sources, span.clone()));
        }
        Ok(columns)
    }

    fn ancestor_columns(&mut self, table: &TableName, span: Range<usize>, origin: &FromPath<'_>) -> Vec<ColumnDraft> {
        let rows: Vec<&ElementNode> = origin.nodes.iter().filter_map(LayoutNode::as_element).collect();
        let ancestors = self.ancestors(&rows);
        let row_parts = RowParts::new(&rows, &ancestors);
        let table = table.to_string();
        let is_stored =
            |key: &str| self.layout.main_tables.get(&table).is_some_and(|stored| stored.columns.contains_key(key));
        let mut requests = Vec::new();
        let mut columns: IndexMap<String, ColumnDraft> = IndexMap::new();
        for ancestor in &ancestors {
            let element = &self.layout.tables[ancestor.table].element;
            let mut values = self.layout.folded_columns(ancestor.table);
            values.retain(|folded| {
                let column = self.layout.column(folded);
                let has_table =
                    column.child.as_ref().is_some_and(|child| self.layout.edge(folded.table, child).is_some());
                self.has_column_for(column) && !has_table && !row_parts.contains(folded, column)
            });
            for folded in &values {
                let column = self.layout.column(folded);
                let NameRequest { key, name, .. } = self.layout.name_request(folded);
                let key = format!("ancestor::{element}/{key}");
                let is_attribute = folded.route.is_empty() && column.child.is_none();
                if values.len() > MAX_ANCESTOR_COLUMNS && !is_attribute && !is_stored(&key) {
                    continue;
                }
                let draft = columns.entry(key.clone()).or_insert_with(|| {
                    let name = join_steps(&[self.layout.sql_name(element), name.trim_start_matches('_').to_owned()]);
                    requests.push(NameRequest { key: key.clone(), name, rank: ANCESTOR_RANK });
                    let source = self.ancestor_source(ancestor, folded, &key);
                    ColumnDraft::new(ColumnPlan::new("", column.column_type), vec![source], span.clone())
                });
                draft.column.stored.column_type = draft.column.stored.column_type.widen(column.column_type);
            }
        }
        let names = self.layout.name_columns(&table, requests);
        columns.values_mut().zip(names).for_each(|(draft, name)| draft.column.stored.name = name);
        columns.into_values().collect()
    }

    fn ancestor_source(&self, ancestor: &Ancestor, folded: &FoldedColumn, key: &str) -> ColumnSource {
        let Selector { expression, reading, .. } = self.folded_selector(folded, false);
        let stages = ancestor.steps.iter().chain(expression.stages()).cloned().collect();
        let label = self.folded_label(folded, &format!("/{}", self.layout.path(&[ancestor.table])));
        ColumnSource::Field(Field::selected(Selector::new(key, Expr::path(stages), reading)), label.into())
    }

    /// The ancestors of the rows, nearest first.
    fn ancestors(&self, rows: &[&ElementNode]) -> Vec<Ancestor> {
        let chain = |row: &&ElementNode| {
            let leaf_parent = row.leaf.is_some().then_some(row.table);
            row.is_rooted.then(|| row.ancestors.iter().copied().chain(leaf_parent).collect::<Vec<usize>>())
        };
        let chains: IndexSet<Option<Vec<usize>>> = rows.iter().map(chain).collect();
        if let (1, Some(Some(chain))) = (chains.len(), chains.first()) {
            let ancestor = |(&table, levels)| Ancestor { table, steps: vec![Expr::parent(); levels] };
            return chain.iter().rev().zip(1..).map(ancestor).collect();
        }
        let parents = self.layout.parents();
        let parents_of = |table: usize| parents[table].iter().map(|&(parent, _)| parent);
        let mut tables: IndexSet<usize> = IndexSet::new();
        for row in rows {
            match (&row.leaf, row.ancestors.last()) {
                (Some(_), _) => tables.extend([row.table]),
                (None, Some(&parent)) => tables.extend([parent]),
                (None, None) => tables.extend(parents_of(row.table)),
            }
        }
        let mut next = 0;
        while let Some(&table) = tables.get_index(next) {
            tables.extend(parents_of(table));
            next += 1;
        }
        let nearest = |table: usize| {
            let test = NodeTest::Name(NameTest::exact(&self.layout.tables[table].element), 0);
            let step = Step::new(Axis::Ancestor, test, vec![Predicate::Position(1)]);
            Ancestor { table, steps: vec![Expr::Step(step)] }
        };
        tables.into_iter().map(nearest).collect()
    }
}
