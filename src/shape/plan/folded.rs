//! The columns of a table that takes all that folds into its elements.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::columns::Mapped;
use super::origins::Origin;
use super::written::Planner;
use super::{ColumnPlan, Field, Reading, Source, Spot};
use crate::error::Result;
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::feed::{ModeName, OnUnknown, TableSection};
use crate::shape::layout::{Folded, Part};
use crate::shape::table::TableName;
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step};
use crate::value::ColumnType;

/// A table of the layout, or one of its simple children.
type Host = (usize, Option<Name>);

fn hosts(origin: &Origin<'_>) -> IndexSet<Host> {
    let host = |spot: &Spot| if let Spot::Element(own) = spot { Some((own.table, own.leaf.clone())) } else { None };
    origin.spots.iter().filter_map(host).collect()
}

impl Planner<'_> {
    pub(super) fn folded_columns(
        &mut self,
        table: &TableName,
        title: Range<usize>,
        section: &TableSection,
        origins: &[Origin<'_>],
    ) -> Result<Vec<Mapped>> {
        if self.settings.has_loose_paths {
            return Err(self.file.error(title, "with loose_paths, a table takes only the columns that it lists"));
        }
        let mut columns: IndexMap<String, Mapped> = IndexMap::new();
        for (input, origin) in origins.iter().enumerate() {
            for host in hosts(origin) {
                self.check_folds(section, &host)?;
                for (name, each) in self.named_columns(table, &host) {
                    let column_type = self.layout.tables[each.table].columns[each.column].column_type;
                    let mapped = columns.entry(name).or_insert_with_key(|name| {
                        Mapped::new(
                            ColumnPlan::new(name, column_type),
                            vec![Source::Null; origins.len()],
                            title.clone(),
                        )
                    });
                    mapped.column.stored.column_type = mapped.column.stored.column_type.widen(column_type);
                    mapped.sources[input] = self.folded_source(&each, host.1.is_some(), &origin.label());
                }
            }
        }
        if origins.iter().all(|origin| hosts(origin).is_empty()) {
            // Until a file has had the element, all that is known of its columns is what the other keys name.
            let named = [&section.key, &section.scope, &section.version, &section.watermark, &section.ignore_changes];
            for name in named.into_iter().flatten().flat_map(|names| &names.get_ref().0) {
                let column = ColumnPlan::new(name, ColumnType::Text);
                let mapped = Mapped::new(column, vec![Source::Null; origins.len()], title.clone());
                columns.insert(name.clone(), Mapped { is_unseen: true, ..mapped });
            }
        }
        Ok(columns.into_values().collect())
    }

    fn named_columns(&mut self, table: &TableName, (host, leaf): &Host) -> Vec<(String, Folded)> {
        let mut folded = self.layout.folded_columns(*host);
        folded.retain(|each| {
            let column = &self.layout.tables[each.table].columns[each.column];
            let may_fill =
                !column.on_demand || (column.part == Part::Extra && self.settings.on_unknown == OnUnknown::Keep);
            may_fill && (leaf.is_none() || (each.route.is_empty() && column.child == *leaf))
        });
        let names = match leaf {
            None => self.layout.name_folded(&table.to_string(), &folded),
            Some(_) => self.layout.name_simple(&table.to_string(), &folded),
        };
        names.into_iter().zip(folded).collect()
    }

    /// `is_leaf` says that the row's element is the simple child that the column belongs to.
    fn folded_source(&self, folded: &Folded, is_leaf: bool, origin: &str) -> Source {
        let column = &self.layout.tables[folded.table].columns[folded.column];
        let elements = folded.route.iter().map(|&table| &self.layout.tables[table].element);
        let elements: Vec<&Name> = elements.chain(column.child.iter().filter(|_| !is_leaf)).collect();
        // A column beside a table has the first occurrence.
        let first = |name: &&Name| {
            let test = NodeTest::Name(NameTest::exact(name), 0);
            Expr::Step(Step { axis: Axis::Child, test, predicates: vec![Predicate::Ordinal(1)] })
        };
        let attribute = match &column.part {
            Part::Attribute(name) => Some(name.clone()),
            Part::Type => Some(Name::new(XSI_NAMESPACE, "type")),
            Part::Text | Part::Extra => None,
        };
        let attribute = attribute.map(|name| Expr::step(Axis::Attribute, NameTest::exact(&name)));
        let expression = Expr::path(elements.iter().map(first).chain(attribute).collect());
        let reading = if column.part == Part::Extra { Reading::Extra } else { Reading::Staged };
        let key = if is_leaf { self.layout.simple_key(folded) } else { self.layout.folded_key(folded) };
        let origin = if is_leaf { origin.rsplit_once('/').map_or("", |(above, _)| above) } else { origin };
        let label = format!("{origin}{}{}", self.layout.path(&folded.route), column.path());
        Source::Field(Field::selected(&key, expression, reading), label)
    }

    /// What a table that takes all cannot do without a list of columns.
    fn check_folds(&self, section: &TableSection, (host, leaf): &Host) -> Result<()> {
        let is_dimension = section.mode.as_ref().is_some_and(|mode| *mode.get_ref() == ModeName::Dimension);
        let tables = self.layout.folded_tables(*host).into_iter().filter(|_| leaf.is_none());
        for edge in tables.flat_map(|(_, table)| &self.layout.tables[table].children) {
            let child = &self.layout.tables[edge.table].element.local;
            let reason = match edge.folded {
                Some(true) if edge.repeats => {
                    format!("<{child}> is folded into this table, but can now repeat; list the table's columns")
                }
                Some(false) if is_dimension => format!(
                    "a dimension must list its columns if its element has content that repeats or does not fold, as <{child}> does"
                ),
                _ => continue,
            };
            return Err(self.file.error(section.origin(), reason));
        }
        Ok(())
    }
}
