//! Plans the columns of a table that takes everything that folds into its elements.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::Planner;
use super::draft::{ColumnDraft, FromPath};
use crate::error::Result;
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::feed::{ModeName, OnUnknown, TableSection};
use crate::shape::layout::{ElementColumn, ElementPart, FoldedColumn};
use crate::shape::plan::{ColumnPlan, ColumnSource, Field, FieldReading, LayoutNode, PathLabel, Selector};
use crate::shape::xpath::{Axis, Comparison, Expr, Function, NameTest, NodeTest, Predicate, Step};
use crate::table::TableName;
use crate::value::ColumnType;

/// The element that a row is folded from: that of a layout table, or one of its simple children.
#[derive(PartialEq, Eq, Hash)]
struct FoldHost {
    table: usize,
    leaf: Option<Name>,
}

fn hosts(origin: &FromPath<'_>) -> IndexSet<FoldHost> {
    let elements = origin.nodes.iter().filter_map(LayoutNode::as_element);
    elements.map(|element| FoldHost { table: element.table, leaf: element.leaf.clone() }).collect()
}

impl Planner<'_> {
    pub(super) fn folded_columns(
        &mut self,
        table: &TableName,
        title: Range<usize>,
        section: &TableSection,
        origins: &[FromPath<'_>],
    ) -> Result<Vec<ColumnDraft>> {
        if self.settings.has_loose_paths {
            return Err(self.file.error(title, "with loose_paths, a table takes only the columns that it lists"));
        }
        let null_column = |name: &str, column_type| {
            ColumnDraft::null(ColumnPlan::new(name, column_type), origins.len(), title.clone())
        };
        let mut columns: IndexMap<String, ColumnDraft> = IndexMap::new();
        for (input, origin) in origins.iter().enumerate() {
            for host in hosts(origin) {
                self.check_folds(section, &host)?;
                for (name, folded) in self.named_columns(table, &host) {
                    let column_type = self.layout.column(&folded).column_type;
                    let draft = columns.entry(name).or_insert_with_key(|name| null_column(name, column_type));
                    draft.column.stored.column_type = draft.column.stored.column_type.widen(column_type);
                    draft.sources[input] = self.folded_source(&folded, host.leaf.is_some(), &origin.label());
                }
            }
        }
        if origins.iter().all(|origin| hosts(origin).is_empty()) {
            // Until a file has had the element, the only known columns are those that the other keys name.
            let named = [&section.key, &section.scope, &section.version, &section.watermark, &section.ignore_changes];
            for name in named.into_iter().flatten().flat_map(|names| &names.get_ref().0) {
                columns.insert(name.clone(), ColumnDraft { is_unseen: true, ..null_column(name, ColumnType::Text) });
            }
        }
        Ok(columns.into_values().collect())
    }

    fn named_columns(&mut self, table: &TableName, host: &FoldHost) -> Vec<(String, FoldedColumn)> {
        let mut columns = match &host.leaf {
            None => self.layout.folded_columns(host.table),
            Some(leaf) => self.layout.simple_columns(host.table, leaf),
        };
        columns.retain(|folded| self.has_column_for(self.layout.column(folded)));
        let names = match host.leaf {
            None => self.layout.name_folded(&table.to_string(), &columns),
            Some(_) => self.layout.name_simple(&table.to_string(), &columns),
        };
        names.into_iter().zip(columns).collect()
    }

    pub(super) fn has_column_for(&self, column: &ElementColumn) -> bool {
        match column.part {
            ElementPart::Offset(_) | ElementPart::PlainText | ElementPart::Marker => self.settings.has_rows(),
            ElementPart::Empty(_) | ElementPart::Path => false,
            ElementPart::Extra if self.settings.on_unknown == OnUnknown::Keep => true,
            _ => !column.on_demand,
        }
    }

    /// `is_leaf` says that the row's element is the simple child that the column belongs to.
    fn folded_source(&self, folded: &FoldedColumn, is_leaf: bool, origin: &PathLabel) -> ColumnSource {
        let label = origin.map(|row| {
            self.folded_label(folded, if is_leaf { row.rsplit_once('/').map_or("", |(above, _)| above) } else { row })
        });
        ColumnSource::Field(Field::selected(self.folded_selector(folded, is_leaf)), label)
    }

    /// The path of a column, given that of the element that it folds into.
    pub(super) fn folded_label(&self, folded: &FoldedColumn, host: &str) -> String {
        format!("{host}{}{}", self.layout.path(&folded.route), self.layout.column(folded).path())
    }

    pub(super) fn folded_selector(&self, folded: &FoldedColumn, is_leaf: bool) -> Selector {
        let column = self.layout.column(folded);
        let elements = folded.route.iter().map(|&table| &self.layout.tables[table].element);
        let elements = elements.chain(if is_leaf { None } else { column.child.as_ref() });
        let first = |name: &Name| {
            let test = NodeTest::Name(NameTest::exact(name), 0);
            Expr::Step(Step::new(Axis::Child, test, vec![self.single_occurrence(name)]))
        };
        let attribute = match column.part.base().as_ref().unwrap_or(&column.part) {
            ElementPart::Attribute(name) => Some(name.clone()),
            ElementPart::Type => Some(Name::new(XSI_NAMESPACE, "type")),
            _ => None,
        };
        let attribute = attribute.map(|name| Expr::step(Axis::Attribute, NameTest::exact(&name)));
        let expression = Expr::path(elements.map(first).chain(attribute).collect());
        let reading = match column.part {
            ElementPart::Extra => FieldReading::Extra,
            ElementPart::Offset(_) => FieldReading::Offset,
            ElementPart::PlainText => FieldReading::PlainText,
            ElementPart::Marker => FieldReading::Marker,
            _ => FieldReading::Staged,
        };
        let key = if is_leaf { self.layout.simple_key(folded) } else { self.layout.folded_key(folded) };
        Selector::new(&key, expression, reading)
    }

    /// Picks the occurrence that a column takes of an element that repeats at another place, or has begun to. A table
    /// from `rows` takes it only where it is the only one, and any other table takes the first.
    fn single_occurrence(&self, name: &Name) -> Predicate {
        if !self.repeating_names.contains(name) {
            return Predicate::Ordinal(1);
        }
        let operands = [Expr::Call(Function::Last, Vec::new()), Expr::Number(1.into())];
        Predicate::test(Expr::Compare(Comparison::Equal, Box::new(operands)))
    }

    /// Refuses an element that a table can only take with a list of columns.
    fn check_folds(&self, section: &TableSection, host: &FoldHost) -> Result<()> {
        let is_dimension = section.mode_name() == ModeName::Dimension;
        let tables = if host.leaf.is_none() { self.layout.folded_tables(host.table) } else { Vec::new() };
        for edge in tables.into_iter().flat_map(|(_, table)| &self.layout.tables[table].children) {
            let child = &self.layout.tables[edge.table].element.local;
            let reason = match edge.folded {
                Some(true) if edge.repeats && !self.settings.has_rows() => {
                    format!("<{child}> is folded into this table, but can now repeat; list the table's columns")
                }
                Some(false) if is_dimension => format!(
                    "a dimension must list its columns if its element has content that repeats or does not fold, as <{child}> does"
                ),
                _ => continue,
            };
            return Err(self.file.error(section.source_span(), reason));
        }
        Ok(())
    }
}
