//! Adds the companion columns, which keep what an element's values alone would lose: a time's offset, an empty value in a
//! typed column, the presence of an empty element, the text within markup, and a row's place.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::extend::TypeFamily;
use super::names::Namer;
use super::{ColumnIndexes, ElementColumn, ElementPart, ElementTable, Layout, LayoutChanges};
use crate::read::model::{Matcher, Model, ModelOrigin, Name, SimpleType, Type, TypeId};
use crate::value::ColumnType;

#[derive(Debug, Clone, Copy)]
pub struct CompanionRules {
    /// Empty elements and attributes differ from absent ones.
    pub keeps_empty: bool,
    pub has_default_tables: bool,
}

/// The companions that a table lacks, each by its simple child and its part.
type MissingCompanions = IndexSet<(Option<Name>, ElementPart)>;

struct CompanionFinder<'a> {
    model: &'a Model,
    rules: CompanionRules,
    table: &'a ElementTable,
    indexes: ColumnIndexes,
    is_ever_folded: bool,
    missing: MissingCompanions,
    /// The on-demand columns that the files are known to fill.
    filled: Vec<usize>,
}

impl Layout {
    /// Call once the folds and the types of the columns are final.
    pub fn add_companions(&mut self, model: &Model, rules: CompanionRules, changes: &mut LayoutChanges) {
        let folded: HashSet<usize> = (self.tables.iter().flat_map(|table| &table.children))
            .filter_map(|edge| (edge.folded == Some(true)).then_some(edge.table))
            .collect();
        let has_paths = rules.has_default_tables && model.origin == ModelOrigin::Inference;
        let places = self.places();
        for (index, types) in self.types_by_table(model) {
            let table = &self.tables[index];
            let mut finder = CompanionFinder {
                model,
                rules,
                table,
                indexes: table.column_indexes(),
                is_ever_folded: folded.contains(&index),
                missing: MissingCompanions::new(),
                filled: Vec::new(),
            };
            TypeFamily::of(model, types).types.into_iter().for_each(|ty| finder.visit_row(ty));
            if has_paths && places[index].len() > 1 {
                finder.require(None, ElementPart::Path);
            }
            let CompanionFinder { indexes, missing, filled, .. } = finder;
            changes.has_new_companions |=
                missing.iter().any(|(_, part)| matches!(part, ElementPart::PlainText | ElementPart::Path));
            let table = &mut self.tables[index];
            filled.into_iter().for_each(|column| table.columns[column].on_demand = false);
            table.append_companions(missing, &indexes, model.has_xsd());
        }
    }

    /// The declared types of the elements that each table takes.
    fn types_by_table(&self, model: &Model) -> IndexMap<usize, Vec<TypeId>> {
        let of_root = |&table: &usize| {
            let &element = model.global_elements.get(&self.tables[table].element)?;
            Some((table, model.element(element).type_id))
        };
        let mut reached: IndexSet<(usize, TypeId)> = self.roots.iter().filter_map(of_root).collect();
        let mut by_table: IndexMap<usize, Vec<TypeId>> = IndexMap::new();
        let mut next = 0;
        while let Some(&(table, type_id)) = reached.get_index(next) {
            next += 1;
            by_table.entry(table).or_default().push(type_id);
            for child in TypeFamily::of(model, vec![type_id]).types.into_iter().flat_map(Type::children) {
                if let Some(edge) = self.edge(table, &child.name) {
                    reached
                        .extend(child.places.iter().map(|&(_, element)| (edge.table, model.element(element).type_id)));
                }
            }
        }
        by_table
    }
}

impl CompanionFinder<'_> {
    fn visit_row(&mut self, ty: &Type) {
        self.visit_values(None, ty);
        let has_text = self.indexes.get(None, ElementPart::Text).is_some();
        if self.rules.keeps_empty && self.is_ever_folded && !has_text && self.can_be_empty(ty) {
            self.require(None, ElementPart::Marker);
        }
        if ty.seen.has_xsi_type {
            self.filled.push(ElementTable::TYPE);
        }
        for child in ty.children() {
            let declared = child.places.iter().map(|&(_, element)| self.model.element(element).type_id);
            for child_type in TypeFamily::of(self.model, declared.collect()).types {
                self.visit_values(Some(&child.name), child_type);
                let is_column = self.indexes.get(Some(&child.name), ElementPart::Text).is_some();
                if child_type.seen.has_xsi_type && is_column && self.rules.has_default_tables {
                    self.filled.push(ElementTable::EXTRA);
                }
            }
        }
    }

    /// Visits the columns of the table's element, or of its simple `child` if that has any.
    fn visit_values(&mut self, child: Option<&Name>, ty: &Type) {
        ty.attributes.iter().for_each(|attribute| self.visit_value(child, Some(&attribute.name), &attribute.simple));
        let Some(simple) = ty.text() else { return };
        self.visit_value(child, None, simple);
        let has_markup = match ty.content_model() {
            Some(content) if self.model.has_xsd() => {
                !ty.is_opaque && content.children.len() + content.wildcards.len() > 0
            }
            Some(_) => ty.is_opaque || ty.seen.has_mixed,
            None => false,
        };
        if has_markup && self.column(child, ElementPart::Text).is_some_and(|column| column.column_type.is_text()) {
            self.require(child, ElementPart::PlainText);
        }
    }

    fn visit_value(&mut self, child: Option<&Name>, attribute: Option<&Name>, simple: &SimpleType) {
        let Some(&ElementColumn { column_type, is_chosen, .. }) = self.column(child, ElementPart::value(attribute))
        else {
            return;
        };
        let has_xsd = self.model.has_xsd();
        if matches!(column_type, ColumnType::Date | ColumnType::Timestamp)
            && (has_xsd || is_chosen || simple.seen.has_offset)
        {
            self.require(child, ElementPart::Offset(attribute.cloned()));
        }
        let may_be_empty = simple.seen.has_empty || (has_xsd && is_chosen && simple.column_type().is_text());
        if self.rules.keeps_empty && self.rules.has_default_tables && !column_type.is_text() && may_be_empty {
            self.require(child, ElementPart::Empty(attribute.cloned()));
        }
    }

    /// Whether an element of this type can be present, and still give no value and no row.
    fn can_be_empty(&self, ty: &Type) -> bool {
        if !self.model.has_xsd() {
            return ty.seen.has_empty;
        }
        let mut children = ty.children().iter().flat_map(|child| &child.places);
        let needs_no_children = ty.content_model().is_none_or(|content| Matcher::default().is_complete(content));
        !ty.attributes.iter().any(|attribute| attribute.required)
            && (needs_no_children || children.any(|&(_, element)| self.model.element(element).nillable))
    }

    fn column(&self, child: Option<&Name>, part: ElementPart) -> Option<&ElementColumn> {
        self.indexes.get(child, part).map(|index| &self.table.columns[index])
    }

    fn require(&mut self, child: Option<&Name>, part: ElementPart) {
        if self.column(child, part.clone()).is_none() {
            self.missing.insert((child.cloned(), part));
        }
    }
}

impl ElementTable {
    /// An XSD only says that a companion may be needed, so a database gets it on demand.
    fn append_companions(&mut self, missing: MissingCompanions, indexes: &ColumnIndexes, has_xsd: bool) {
        if missing.is_empty() {
            return;
        }
        let mut namer = Namer::for_columns(self.columns.iter().map(|column| column.name.as_str()));
        for (child, part) in missing {
            let base = part.base().and_then(|base| indexes.get(child.as_ref(), base));
            let name = match (base, part.suffix()) {
                (Some(base), Some(suffix)) => format!("{}_{suffix}", self.columns[base].name),
                _ if part == ElementPart::Path => "_path".to_owned(),
                _ => "value".to_owned(),
            };
            let column_type = match part {
                ElementPart::Offset(_) => ColumnType::Integer,
                ElementPart::Empty(_) => ColumnType::Boolean,
                _ => ColumnType::Text,
            };
            let on_demand = has_xsd && part != ElementPart::PlainText;
            self.columns
                .push(ElementColumn { on_demand, ..ElementColumn::new(namer.pick(&[name]), column_type, child, part) });
        }
    }
}
