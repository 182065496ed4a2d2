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
use crate::shape::layout::{ElementPart, FoldedColumn, NameRequest, join_steps, snake};
use crate::shape::plan::node::ElementNode;
use crate::shape::plan::{ColumnPlan, ColumnSource, Field, FieldReading, LayoutNode, Selector};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step};
use crate::table::TableName;
use crate::value::ColumnType;

/// In a clash of names, every column of the row's element beats those of its ancestors.
const ANCESTOR_RANK: u8 = 100;

/// An element type above a table's rows.
struct Ancestor {
    table: usize,
    /// The steps from a row to the ancestor.
    steps: Vec<Expr>,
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
            columns.extend(self.name_column(origin, title.clone())?);
            columns.extend(self.folded_columns(table, title.clone(), section, origins)?);
            columns.extend(self.ancestor_columns(table, title.clone(), origin));
        }
        Ok(columns)
    }

    /// `_name`, if the path can match several names.
    fn name_column(&self, origin: &FromPath<'_>, span: Range<usize>) -> Result<Option<ColumnDraft>> {
        let last_steps = origin.path.patterns.iter().filter_map(|pattern| pattern.0.last());
        let names: HashSet<Option<&str>> = last_steps.map(|step| step.test.local.as_deref()).collect();
        if names.len() == 1 && !names.contains(&None) {
            return Ok(None);
        }
        let text = "local-name()";
        let expression = self.file.expression(text).map_err(|reason| self.file.error(span.clone(), reason))?;
        let field = Field::selected(Selector::new(text, expression, FieldReading::AsSent));
        let sources = vec![ColumnSource::Field(field, origin.label())];
        Ok(Some(ColumnDraft::new(ColumnPlan::new("_name", ColumnType::Text), sources, span)))
    }

    fn ancestor_columns(&mut self, table: &TableName, span: Range<usize>, origin: &FromPath<'_>) -> Vec<ColumnDraft> {
        let rows: Vec<&ElementNode> = origin.nodes.iter().filter_map(LayoutNode::as_element).collect();
        let ancestors = self.ancestors(&rows);
        let on_the_way: HashSet<usize> =
            ancestors.iter().map(|ancestor| ancestor.table).chain(rows.iter().map(|row| row.table)).collect();
        let leaves: HashSet<(usize, &Name)> =
            rows.iter().filter_map(|row| Some((row.table, row.leaf.as_ref()?))).collect();
        let mut requests = Vec::new();
        let mut columns: IndexMap<String, ColumnDraft> = IndexMap::new();
        for ancestor in &ancestors {
            let element = &self.layout.tables[ancestor.table].element;
            for folded in self.layout.folded_columns(ancestor.table) {
                let column = self.layout.column(&folded);
                let is_row = column.child.as_ref().is_some_and(|child| leaves.contains(&(folded.table, child)));
                let leads_to_rows = folded.route.iter().any(|table| on_the_way.contains(table));
                // An ancestor's own text is the markup that the rows are part of.
                let encloses_rows = folded.route.is_empty()
                    && column.child.is_none()
                    && matches!(column.part, ElementPart::Text | ElementPart::PlainText | ElementPart::Extra);
                if is_row || leads_to_rows || encloses_rows || !self.has_column_for(column) {
                    continue;
                }
                let NameRequest { key, name, .. } = self.layout.name_request(&folded);
                let key = format!("ancestor::{element}/{key}");
                let draft = columns.entry(key.clone()).or_insert_with(|| {
                    let name = join_steps(&[snake(&element.local), name.trim_start_matches('_').to_owned()]);
                    requests.push(NameRequest { key: key.clone(), name, rank: ANCESTOR_RANK });
                    let source = self.ancestor_source(ancestor, &folded, &key);
                    ColumnDraft::new(ColumnPlan::new("", column.column_type), vec![source], span.clone())
                });
                draft.column.stored.column_type = draft.column.stored.column_type.widen(column.column_type);
            }
        }
        let names = self.layout.name_columns(&table.to_string(), requests);
        columns.values_mut().zip(names).for_each(|(draft, name)| draft.column.stored.name = name);
        columns.into_values().collect()
    }

    fn ancestor_source(&self, ancestor: &Ancestor, folded: &FoldedColumn, key: &str) -> ColumnSource {
        let Selector { expression, reading, .. } = self.folded_selector(folded, false);
        let stages = ancestor.steps.iter().chain(expression.stages()).cloned().collect();
        let label = self.folded_label(folded, &format!("/{}", self.layout.path(&[ancestor.table])));
        ColumnSource::Field(Field::selected(Selector::new(key, Expr::path(stages), reading)), label)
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
            let step = Step { axis: Axis::Ancestor, test, predicates: vec![Predicate::Position(1)] };
            Ancestor { table, steps: vec![Expr::Step(step)] }
        };
        tables.into_iter().map(nearest).collect()
    }
}
