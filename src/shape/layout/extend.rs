//! Extends a layout until it has tables and columns for everything that a model allows below a root.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::IndexMap;

use super::names::{Namer, is_reserved_table, join_steps, snake};
use super::{ChildEdge, ElementColumn, ElementPart, ElementTable, Layout};
use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::model::{ChildDeclaration, ContentModel, ElementId, Model, ModelOrigin, Name, Type, TypeId};
use crate::value::ColumnType;

/// A column whose element now has a table. The stored values must be copied to that table.
#[derive(Debug, Clone)]
pub struct Promotion {
    pub parent: usize,
    pub child: usize,
    pub path: String,
}

/// The changes that go beyond adding tables and columns.
#[derive(Debug, Default)]
pub struct LayoutChanges {
    pub promotions: Vec<Promotion>,
    /// A column has a new type.
    pub retyped: bool,
    /// Stored rows may lack a companion that every row must have.
    pub has_new_companions: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct LayoutRules {
    pub limits: Limits,
    /// A child that can stand between two repeats of a sibling gets a table, whose ids show the order.
    pub keeps_order: bool,
}

/// The types that an element may have at one location: the declared types and the types derived from them.
pub(super) struct TypeFamily<'a> {
    declared: Vec<TypeId>,
    pub types: Vec<&'a Type>,
}

impl<'a> TypeFamily<'a> {
    pub fn of(model: &'a Model, declared: Vec<TypeId>) -> Self {
        let types = declared.iter().flat_map(|&id| model.with_derived_types(id)).map(|id| model.type_of(id)).collect();
        Self { declared, types }
    }

    fn has_children(&self) -> bool {
        self.types.iter().any(|ty| {
            let has_wildcard = ty.content_model().is_some_and(|content| !content.wildcards.is_empty());
            !ty.children().is_empty() || (has_wildcard && !ty.is_opaque)
        })
    }

    fn has_attributes_only(&self) -> bool {
        self.types.iter().all(|ty| ty.text().is_none())
            && self.types.iter().any(|ty| !ty.attributes.is_empty() || ty.any_attribute.is_some())
    }

    fn has_wildcard(&self) -> bool {
        self.types.iter().any(|ty| {
            !ty.is_opaque
                && (ty.any_attribute.is_some()
                    || ty.content_model().is_some_and(|content| !content.wildcards.is_empty()))
        })
    }

    /// The children that can stand between two repeats of a sibling.
    fn separators(&self) -> HashSet<&'a Name> {
        let separators = |content: &'a ContentModel| {
            let may_separate = content.children.iter().any(|child| child.places.len() > 1);
            content.children.iter().filter(move |child| may_separate && content.can_separate_repeats(child))
        };
        self.types.iter().filter_map(|ty| ty.content_model()).flat_map(separators).map(|child| &child.name).collect()
    }

    /// The parts that need a column each.
    fn parts(&self) -> Vec<(ElementPart, ColumnType)> {
        // An abstract type never yields a value itself, so it must not widen the column.
        let texts = self.types.iter().filter(|ty| !ty.is_abstract).filter_map(|ty| ty.text());
        let texts = texts.map(|simple| (ElementPart::Text, simple.column_type()));
        let attributes = self.types.iter().flat_map(|ty| &ty.attributes);
        let attributes = attributes
            .map(|attribute| (ElementPart::Attribute(attribute.name.clone()), attribute.simple.column_type()));
        let has_derived = self.types.len() > self.declared.len();
        texts.chain(attributes).chain(has_derived.then_some((ElementPart::Type, ColumnType::Text))).collect()
    }
}

type RequiredColumns = IndexMap<(Option<Name>, ElementPart), ColumnType>;

fn require(
    required: &mut RequiredColumns,
    child: Option<&Name>,
    parts: impl IntoIterator<Item = (ElementPart, ColumnType)>,
) {
    for (part, column_type) in parts {
        let entry = required.entry((child.cloned(), part));
        entry.and_modify(|known| *known = known.widen(column_type)).or_insert(column_type);
    }
}

struct Extender<'a> {
    layout: &'a mut Layout,
    model: &'a Model,
    rules: LayoutRules,
    growth: &'a mut LayoutChanges,
    by_type: HashMap<(Name, String), usize>,
    table_names: Namer,
    queue: VecDeque<(usize, TypeId, String)>,
    visited: HashSet<(usize, TypeId)>,
    /// Tables from this index on are new, and so hold no rows.
    first_new: usize,
}

impl Layout {
    /// When a limit is exceeded the layout is left half extended, so callers work on a copy.
    pub fn extend(
        &mut self,
        model: &Model,
        root: ElementId,
        rules: LayoutRules,
        growth: &mut LayoutChanges,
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
            rules,
            growth,
            queue: VecDeque::new(),
            visited: HashSet::new(),
        };
        let root = model.element(root);
        let known = extender.layout.root(&root.name);
        let table = extender.table(known, &root.name, &[root.type_id], None, "")?;
        if known.is_none() {
            extender.layout.roots.push(table);
        }
        // Breadth first, so that the elements nearest the root get the plainest names.
        while let Some((table, type_id, path)) = extender.queue.pop_front() {
            extender.visit(table, type_id, &path)?;
        }
        self.decide_folds(model.origin != ModelOrigin::Scan);
        Ok(())
    }
}

impl Extender<'_> {
    fn visit(&mut self, table: usize, type_id: TypeId, path: &str) -> Result<(), Violation> {
        let family = TypeFamily::of(self.model, vec![type_id]);
        let mut required = RequiredColumns::new();
        require(&mut required, None, family.parts());
        if family.has_wildcard() {
            require(&mut required, None, [(ElementPart::Extra, ColumnType::Text)]);
        }
        let mut children: IndexMap<&Name, (bool, Vec<TypeId>)> = IndexMap::new();
        let is_concrete = |child: &&ChildDeclaration| {
            child.places.iter().any(|&(_, element)| !self.model.element(element).is_abstract)
        };
        for child in family.types.iter().flat_map(|ty| ty.children()).filter(is_concrete) {
            let (repeats, types) = children.entry(&child.name).or_default();
            *repeats |= child.repeats();
            types.extend(child.places.iter().map(|&(_, element)| self.model.element(element).type_id));
            types.dedup();
        }
        let in_columns: HashSet<Name> =
            self.layout.tables[table].columns.iter().filter_map(|column| column.child.clone()).collect();
        let separators = if self.rules.keeps_order { family.separators() } else { HashSet::new() };
        for (name, (repeats, types)) in children {
            let child = TypeFamily::of(self.model, types);
            let was_column = in_columns.contains(name);
            let has_edge = self.layout.edge(table, name).is_some();
            let repeats = repeats || (!has_edge && !was_column && separators.contains(name));
            let has_table = has_edge || repeats || child.has_children() || (child.has_attributes_only() && !was_column);
            if has_table {
                self.link(table, name, &child, repeats, was_column, path)?;
            }
            if !has_table || was_column {
                // An empty element is a value too: the empty string, against NULL for an absent one.
                let presence =
                    child.types.iter().all(|ty| ty.text().is_none()).then_some((ElementPart::Text, ColumnType::Text));
                let parts = presence.into_iter().chain(child.parts());
                let is_kept = |(part, _): &(ElementPart, ColumnType)| {
                    !has_table || self.layout.tables[table].column(Some(name), part).is_some()
                };
                require(&mut required, Some(name), parts.filter(is_kept));
                if !has_table && child.has_wildcard() {
                    require(&mut required, None, [(ElementPart::Extra, ColumnType::Text)]);
                }
            }
        }
        self.add_columns(table, required)
    }

    fn link(
        &mut self,
        parent: usize,
        name: &Name,
        family: &TypeFamily<'_>,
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
        edges.push(ChildEdge { table, repeats, folded: was_column.then_some(false) });
        if was_column {
            let columns = self.layout.tables[parent].columns.iter();
            let earlier = columns.filter(|column| column.child.as_ref() == Some(name) && !column.part.is_companion());
            let required: RequiredColumns =
                earlier.map(|column| ((None, column.part.clone()), column.column_type)).collect();
            self.add_columns(table, required)?;
            if parent < self.first_new {
                self.growth.promotions.push(Promotion { parent, child: table, path: format!("{path}/{}", name.local) });
            }
        }
        Ok(())
    }

    /// Returns an element's table: the `known` one for this location, else the table of its type, else a new table.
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
            None => {
                let named_after = types.first().and_then(|&id| self.model.type_of(id).named_after.as_ref());
                self.new_table(name, parent, named_after)?
            }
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

    fn new_table(
        &mut self,
        element: &Name,
        parent: Option<usize>,
        named_after: Option<&Name>,
    ) -> Result<usize, Violation> {
        if self.layout.tables.len() >= self.rules.limits.tables {
            return Err(self.rules.limits.too_many_tables());
        }
        let steps: Vec<String> =
            named_after.into_iter().chain([element]).map(|name| self.layout.sql_name(name)).collect();
        let stem = steps.join("_");
        let prefix = &self.layout.prefix;
        let parent = parent.map(|parent| &self.layout.tables[parent].element);
        let is_foreign = parent.is_none_or(|parent| parent.namespace != element.namespace);
        let namespace_prefix = if is_foreign { self.namespace_prefix(element) } else { None };
        let qualifiers = namespace_prefix.into_iter().chain(parent.map(|parent| self.layout.sql_name(parent)));
        let mut candidates: Vec<String> =
            std::iter::once(stem.clone()).chain(qualifiers.map(|qualifier| format!("{qualifier}_{stem}"))).collect();
        candidates
            .retain(|candidate| !is_reserved_table(&format!("{prefix}{candidate}")) && !is_reserved_table(candidate));
        if candidates.is_empty() {
            candidates.push(format!("xml_{stem}"));
        }
        let name = self.table_names.pick(&candidates);
        let table = ElementTable::new(element.clone(), format!("{prefix}stg_{name}"), self.layout.main_name(&name));
        self.layout.tables.push(table);
        Ok(self.layout.tables.len() - 1)
    }

    fn namespace_prefix(&self, name: &Name) -> Option<String> {
        self.model.prefixes.get(&*name.namespace).map(|prefix| snake(prefix))
    }

    fn add_columns(&mut self, index: usize, mut required: RequiredColumns) -> Result<(), Violation> {
        let table = &mut self.layout.tables[index];
        let mut present = HashSet::new();
        for column in &mut table.columns {
            // An element that gains text has its empty string in the text's column.
            if column.part == ElementPart::Marker && required.contains_key(&(None, ElementPart::Text)) {
                column.part = ElementPart::Text;
            }
            let key = (column.child.clone(), column.part.clone());
            if let Some(&column_type) = required.get(&key) {
                let wide = if column.is_chosen { column.column_type } else { column.column_type.widen(column_type) };
                self.growth.retyped |= wide != column.column_type && index < self.first_new;
                column.column_type = wide;
                column.on_demand = false;
                present.insert(key);
            }
        }
        required.retain(|key, _| !present.contains(key));
        let first = table.columns.len();
        let counted = table.columns.iter().filter(|column| !column.part.is_companion()).count();
        if counted - (ElementTable::EXTRA + 1) + required.len() > self.rules.limits.columns {
            return Err(self.rules.limits.too_many_columns(&table.element.local));
        }
        let unnamed = |((child, part), column_type)| ElementColumn::new(String::new(), column_type, child, part);
        table.columns.extend(required.into_iter().map(unnamed));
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
            (None, ElementPart::Text) => 0,
            (Some(child), ElementPart::Text) => 1 + 2 * usize::from(is_foreign(child)),
            (None, ElementPart::Attribute(name)) => 2 + 2 * usize::from(is_foreign(name)),
            _ => 5,
        });
        let qualified = |name: &Name| {
            if is_foreign(name) {
                Some(format!("{}_{}", self.namespace_prefix(name)?, self.layout.sql_name(name)))
            } else {
                None
            }
        };
        let text_columns = table.columns[..first].iter().filter(|column| column.part == ElementPart::Text);
        let mut stems: HashMap<Name, String> =
            text_columns.filter_map(|column| Some((column.child.clone()?, column.name.clone()))).collect();
        let mut named = Vec::new();
        for index in order {
            let ElementColumn { child, part, .. } = &table.columns[index];
            let candidates: Vec<String> = match (child, part) {
                (None, ElementPart::Text) => vec!["value".to_owned()],
                (Some(child), ElementPart::Text) => {
                    std::iter::once(self.layout.sql_name(child)).chain(qualified(child)).collect()
                }
                (_, ElementPart::Attribute(name)) => {
                    let plain = self.layout.sql_name(name);
                    [plain.clone()].into_iter().chain(qualified(name)).chain([format!("{plain}_attr")]).collect()
                }
                _ => vec!["type".to_owned()],
            };
            let stem =
                if *part == ElementPart::Text { None } else { child.as_ref().and_then(|child| stems.get(child)) };
            let with_stem = |candidate| join_steps(&stem.cloned().into_iter().chain([candidate]).collect::<Vec<_>>());
            let name = namer.pick(&candidates.into_iter().map(with_stem).collect::<Vec<_>>());
            if *part == ElementPart::Text
                && let Some(child) = child
            {
                stems.insert(child.clone(), name.clone());
            }
            named.push((index, name));
        }
        for (column, name) in named {
            self.layout.tables[index].columns[column].name = name;
        }
    }
}
