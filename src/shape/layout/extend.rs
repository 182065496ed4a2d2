//! Grows a layout until it has a place for all that a model allows below a root.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::IndexMap;

use super::names::{Namer, is_reserved_table, join_steps, snake};
use super::{Column, Edge, Layout, Part, Table};
use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::model::{Child, ElementId, Model, Name, Origin, Type, TypeId};
use crate::value::ColumnType;

/// A column whose element now has a table, which the earlier values must be copied to.
#[derive(Debug, Clone)]
pub struct Promotion {
    pub parent: usize,
    pub child: usize,
    pub path: String,
}

/// The changes that reach beyond adding tables and columns.
#[derive(Debug, Default)]
pub struct Growth {
    pub promotions: Vec<Promotion>,
    /// A column has a new type.
    pub retyped: bool,
}

/// The types that an element may have in one place: the declared ones and those derived from them.
struct Family<'a> {
    declared: Vec<TypeId>,
    types: Vec<&'a Type>,
}

impl<'a> Family<'a> {
    fn of(model: &'a Model, declared: Vec<TypeId>) -> Self {
        let types = declared.iter().flat_map(|&id| model.family(id)).map(|id| model.type_of(id)).collect();
        Self { declared, types }
    }

    fn has_children(&self) -> bool {
        self.types.iter().any(|each| {
            !each.is_opaque
                && each.content_model().is_some_and(|content| content.children.len() + content.wildcards.len() > 0)
        })
    }

    fn has_attributes_only(&self) -> bool {
        self.types.iter().all(|each| each.text().is_none())
            && self.types.iter().any(|each| !each.attributes.is_empty() || each.any_attribute.is_some())
    }

    fn has_wildcard(&self) -> bool {
        self.types.iter().any(|each| {
            !each.is_opaque
                && (each.any_attribute.is_some()
                    || each.content_model().is_some_and(|content| !content.wildcards.is_empty()))
        })
    }

    /// The parts that need a column each.
    fn parts(&self) -> Vec<(Part, ColumnType)> {
        // An abstract type never gives a value itself, so it must not widen the column.
        let texts = self
            .types
            .iter()
            .filter(|each| !each.is_abstract)
            .filter_map(|each| each.text())
            .map(|simple| (Part::Text, simple.column_type()));
        let attributes = self.types.iter().flat_map(|each| &each.attributes);
        let attributes =
            attributes.map(|attribute| (Part::Attribute(attribute.name.clone()), attribute.simple.column_type()));
        let has_derived = self.types.len() > self.declared.len();
        texts.chain(attributes).chain(has_derived.then_some((Part::Type, ColumnType::Text))).collect()
    }
}

type Wanted = IndexMap<(Option<Name>, Part), ColumnType>;

fn want(wanted: &mut Wanted, child: Option<&Name>, parts: impl IntoIterator<Item = (Part, ColumnType)>) {
    for (part, column_type) in parts {
        wanted
            .entry((child.cloned(), part))
            .and_modify(|known| *known = known.widen(column_type))
            .or_insert(column_type);
    }
}

struct Extender<'a> {
    layout: &'a mut Layout,
    model: &'a Model,
    limits: &'a Limits,
    growth: &'a mut Growth,
    by_type: HashMap<(Name, String), usize>,
    table_names: Namer,
    queue: VecDeque<(usize, TypeId, String)>,
    visited: HashSet<(usize, TypeId)>,
    /// Tables from here on are new, and so hold no rows.
    first_new: usize,
}

impl Layout {
    /// Past a limit the layout is left half done, so callers work on a copy.
    pub fn extend(
        &mut self,
        model: &Model,
        root: ElementId,
        limits: &Limits,
        growth: &mut Growth,
    ) -> Result<(), Violation> {
        let keyed = self.tables.iter().enumerate().flat_map(|(index, table)| {
            table.types.iter().map(move |key| ((table.element.clone(), key.clone()), index))
        });
        let mut extender = Extender {
            by_type: keyed.collect(),
            table_names: self.table_namer([].into_iter()),
            first_new: self.tables.len(),
            layout: self,
            model,
            limits,
            growth,
            queue: VecDeque::new(),
            visited: HashSet::new(),
        };
        let root = model.element(root);
        let known = extender.layout.root(&root.name);
        let table = extender.table(known, &root.name, &[root.type_id], None, "")?;
        extender.layout.roots.extend(known.is_none().then_some(table));
        // Breadth first, so that the elements nearest the root get the plainest names.
        while let Some((table, type_id, path)) = extender.queue.pop_front() {
            extender.visit(table, type_id, &path)?;
        }
        self.decide_folds(model.origin != Origin::Scan);
        Ok(())
    }
}

impl Extender<'_> {
    fn visit(&mut self, table: usize, type_id: TypeId, path: &str) -> Result<(), Violation> {
        let family = Family::of(self.model, vec![type_id]);
        let mut wanted = Wanted::new();
        want(
            &mut wanted,
            None,
            family.parts().into_iter().chain(family.has_wildcard().then_some((Part::Extra, ColumnType::Text))),
        );
        let mut children: IndexMap<&Name, (bool, Vec<TypeId>)> = IndexMap::new();
        let is_concrete =
            |child: &&Child| child.places.iter().any(|&(_, element)| !self.model.element(element).is_abstract);
        for child in family.types.iter().flat_map(|each| each.children()).filter(is_concrete) {
            let (repeats, types) = children.entry(&child.name).or_default();
            *repeats |= child.repeats();
            types.extend(child.places.iter().map(|&(_, element)| self.model.element(element).type_id));
            types.dedup();
        }
        let in_columns: HashSet<Name> =
            self.layout.tables[table].columns.iter().filter_map(|column| column.child.clone()).collect();
        for (name, (repeats, types)) in children {
            let child = Family::of(self.model, types);
            let was_column = in_columns.contains(name);
            let has_table = self.layout.edge(table, name).is_some()
                || repeats
                || child.has_children()
                || (child.has_attributes_only() && !was_column);
            if has_table {
                self.link(table, name, &child, repeats, was_column, path)?;
            }
            if !has_table || was_column {
                // An empty element is a value too: the empty string, against NULL for an absent one.
                let presence =
                    child.types.iter().all(|each| each.text().is_none()).then_some((Part::Text, ColumnType::Text));
                let parts = presence.into_iter().chain(child.parts());
                let stays = |(part, _): &(Part, ColumnType)| {
                    !has_table || self.layout.tables[table].column(Some(name), part).is_some()
                };
                want(&mut wanted, Some(name), parts.filter(stays));
                want(
                    &mut wanted,
                    None,
                    (!has_table && child.has_wildcard()).then_some((Part::Extra, ColumnType::Text)),
                );
            }
        }
        self.add_columns(table, wanted)
    }

    fn link(
        &mut self,
        parent: usize,
        name: &Name,
        family: &Family<'_>,
        repeats: bool,
        was_column: bool,
        path: &str,
    ) -> Result<(), Violation> {
        let known = self.layout.edge(parent, name).map(|edge| edge.table);
        let table = self.table(known, name, &family.declared, Some(parent), path)?;
        let edges = &mut self.layout.tables[parent].children;
        if let Some(edge) = edges.iter_mut().find(|edge| edge.table == table) {
            edge.repeats |= repeats;
            return Ok(());
        }
        edges.push(Edge { table, repeats, folded: was_column.then_some(false) });
        if was_column {
            let earlier =
                self.layout.tables[parent].columns.iter().filter(|column| column.child.as_ref() == Some(name));
            let wanted: Wanted = earlier.map(|column| ((None, column.part.clone()), column.column_type)).collect();
            self.add_columns(table, wanted)?;
            if parent < self.first_new {
                self.growth.promotions.push(Promotion { parent, child: table, path: format!("{path}/{}", name.local) });
            }
        }
        Ok(())
    }

    /// The table of an element: the one that it has in this place, else that of its type, else a new one.
    fn table(
        &mut self,
        known: Option<usize>,
        name: &Name,
        types: &[TypeId],
        parent: Option<usize>,
        path: &str,
    ) -> Result<usize, Violation> {
        let key = |id: &TypeId| (name.clone(), self.model.type_of(*id).key.clone());
        let keys: Vec<(Name, String)> = types.iter().map(key).collect();
        let table = match known.or_else(|| keys.iter().find_map(|key| self.by_type.get(key).copied())) {
            Some(table) => table,
            None => self.new_table(name, parent)?,
        };
        for (&type_id, key) in types.iter().zip(keys) {
            self.by_type.entry(key.clone()).or_insert_with(|| {
                self.layout.tables[table].types.push(key.1);
                table
            });
            if self.visited.insert((table, type_id)) {
                self.queue.push_back((table, type_id, format!("{path}/{}", name.local)));
            }
        }
        Ok(table)
    }

    fn new_table(&mut self, element: &Name, parent: Option<usize>) -> Result<usize, Violation> {
        if self.layout.tables.len() >= self.limits.tables {
            return Err(self.limits.too_many_tables());
        }
        let (own, prefix) = (snake(&element.local), &self.layout.prefix);
        let parent = parent.map(|parent| &self.layout.tables[parent].element);
        let is_foreign = parent.is_none_or(|parent| parent.namespace != element.namespace);
        let qualifiers = self
            .namespace_prefix(element)
            .filter(|_| is_foreign)
            .into_iter()
            .chain(parent.map(|parent| snake(&parent.local)));
        let mut wishes: Vec<String> =
            std::iter::once(own.clone()).chain(qualifiers.map(|qualifier| format!("{qualifier}_{own}"))).collect();
        wishes.retain(|wish| !is_reserved_table(&format!("{prefix}{wish}")) && !is_reserved_table(wish));
        if wishes.is_empty() {
            wishes.push(format!("xml_{own}"));
        }
        let name = self.table_names.pick(&wishes);
        let table = Table::new(element.clone(), format!("{prefix}stg_{name}"), format!("{prefix}{name}"));
        self.layout.tables.push(table);
        Ok(self.layout.tables.len() - 1)
    }

    fn namespace_prefix(&self, name: &Name) -> Option<String> {
        self.model.prefixes.get(&*name.namespace).map(|prefix| snake(prefix))
    }

    fn add_columns(&mut self, index: usize, mut wanted: Wanted) -> Result<(), Violation> {
        let table = &mut self.layout.tables[index];
        let mut present = HashSet::new();
        for column in &mut table.columns {
            let key = (column.child.clone(), column.part.clone());
            if let Some(&column_type) = wanted.get(&key) {
                let wide = column.column_type.widen(column_type);
                self.growth.retyped |= wide != column.column_type && index < self.first_new;
                (column.column_type, column.on_demand) = (wide, false);
                present.insert(key);
            }
        }
        wanted.retain(|key, _| !present.contains(key));
        let first = table.columns.len();
        if first - (Table::EXTRA + 1) + wanted.len() > self.limits.columns {
            return Err(self.limits.too_many_columns(&table.element.local));
        }
        table.columns.extend(wanted.into_iter().map(|((child, part), column_type)| Column {
            name: String::new(),
            column_type,
            child,
            part,
            on_demand: false,
        }));
        self.name_columns(index, first);
        Ok(())
    }

    /// Names the columns from `first` on. In a clash, elements beat attributes and the table's namespace beats others.
    fn name_columns(&mut self, index: usize, first: usize) {
        let table = &self.layout.tables[index];
        let mut namer = Namer::for_columns(table.columns[..first].iter().map(|column| column.name.as_str()));
        let is_foreign = |name: &Name| !name.namespace.is_empty() && name.namespace != table.element.namespace;
        let mut order: Vec<usize> = (first..table.columns.len()).collect();
        order.sort_by_key(|&index| match (&table.columns[index].child, &table.columns[index].part) {
            (None, Part::Text) => 0,
            (Some(child), Part::Text) => 1 + 2 * usize::from(is_foreign(child)),
            (None, Part::Attribute(name)) => 2 + 2 * usize::from(is_foreign(name)),
            _ => 5,
        });
        let qualified = |name: &Name| {
            Some(format!("{}_{}", self.namespace_prefix(name).filter(|_| is_foreign(name))?, snake(&name.local)))
        };
        let mut stems: HashMap<Name, String> = HashMap::new();
        stems.extend(
            table.columns[..first]
                .iter()
                .filter(|column| column.part == Part::Text)
                .filter_map(|column| Some((column.child.clone()?, column.name.clone()))),
        );
        let mut named = Vec::new();
        for index in order {
            let Column { child, part, .. } = &table.columns[index];
            let wishes: Vec<String> = match (child, part) {
                (None, Part::Text) => vec!["value".to_owned()],
                (Some(child), Part::Text) => std::iter::once(snake(&child.local)).chain(qualified(child)).collect(),
                (_, Part::Attribute(name)) => {
                    [Some(snake(&name.local)), qualified(name), Some(format!("{}_attr", snake(&name.local)))]
                        .into_iter()
                        .flatten()
                        .collect()
                }
                _ => vec!["type".to_owned()],
            };
            let stem = child.as_ref().filter(|_| *part != Part::Text).and_then(|child| stems.get(child));
            let wishes: Vec<String> = wishes
                .into_iter()
                .map(|wish| join_steps(&stem.cloned().into_iter().chain([wish]).collect::<Vec<_>>()))
                .collect();
            let name = namer.pick(&wishes);
            stems.extend(child.clone().filter(|_| *part == Part::Text).map(|child| (child, name.clone())));
            named.push((index, name));
        }
        for (column, name) in named {
            self.layout.tables[index].columns[column].name = name;
        }
    }
}
