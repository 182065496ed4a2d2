//! Follows the paths of a feed file through the layout.

use super::path::{Move, NameTest, Path, Predicate};
use super::{Pick, Route, Selector, Step, Test};
use crate::problem::{Quoted, some_of, suggestion};
use crate::read::model::Name;
use crate::shape::layout::{Column, Layout, Part};

pub enum Miss {
    /// The layout has no such thing. With no XSD, it may yet come.
    Unknown(String),
    /// The path can never work.
    Wrong(String),
}

/// An element: a row reached from a step of a route, or a simple child of that row.
#[derive(Debug, Clone)]
pub struct Place {
    from: usize,
    steps: Vec<Step>,
    table: usize,
    pub leaf: Option<Name>,
    /// What the row must pass for the simple child to count.
    guard: Vec<Test>,
}

pub struct Resolver<'a> {
    pub layout: &'a Layout,
}

impl Resolver<'_> {
    /// The routes that a `from` path names, one for each root with its name, and the element at the end of each.
    pub fn routes(&self, path: &Path) -> Result<Vec<(Route, Place)>, Miss> {
        let Some((Move::Child(root, predicates), rest)) = path.moves.split_first() else { return Ok(Vec::new()) };
        let roots = self.layout.roots.iter().copied();
        let (mut found, mut miss) = (
            Vec::new(),
            self.unknown("root element", root, roots.clone().map(|root| &self.layout.tables[root].element)),
        );
        for table in roots.filter(|&table| root.accepts(&self.layout.tables[table].element)) {
            let first = Step { table, tests: self.tests(table, None, predicates)?, repeats: false };
            let start = Place { from: 0, steps: vec![first], table, leaf: None, guard: Vec::new() };
            match rest.iter().try_fold(start, |place, step| self.down(place, step)) {
                Ok(mut place) => {
                    let mut route = Route { steps: std::mem::take(&mut place.steps) };
                    let (depth, presence) = (route.depth(), self.presence(&place));
                    route.steps[depth].tests.extend(std::mem::take(&mut place.guard).into_iter().chain(presence));
                    found.push((route, Place { from: depth, ..place }));
                }
                Err(other) => miss = other,
            }
        }
        if found.is_empty() { Err(miss) } else { Ok(found) }
    }

    /// The element that `path` leads to from `start`, which is the end of `route`.
    pub fn element(&self, route: &Route, start: &Place, path: &Path) -> Result<Place, Miss> {
        let at_step = |from: usize| Place {
            from,
            steps: Vec::new(),
            table: route.steps[from].table,
            leaf: None,
            guard: Vec::new(),
        };
        let (mut place, mut moves) = (start.clone(), path.moves.as_slice());
        if path.is_absolute {
            // As far as it names the row's own ancestors, an absolute path means those.
            let is_own = |(step, own): &(&Move, &Step)| matches!(step, Move::Child(name, tests) if tests.is_empty() && name.accepts(&self.layout.tables[own.table].element));
            let shared = moves.iter().zip(&route.steps).take_while(is_own).count();
            let root = &self.layout.tables[route.steps[0].table].element;
            match (shared, moves.first()) {
                (0, Some(Move::Child(name, _))) if !name.accepts(root) => {
                    return Err(self.unknown("root element", name, std::iter::once(root)));
                }
                (0, _) => {
                    return Err(Miss::Wrong(
                        "an absolute path starts with the root's name, and no [test] on it".to_owned(),
                    ));
                }
                _ => (place, moves) = (at_step(shared - 1), &moves[shared..]),
            }
        }
        for step in moves {
            place = match step {
                Move::Up if place.leaf.is_some() => Place { leaf: None, ..place },
                Move::Up => match place.steps.pop() {
                    Some(last) if last.tests.is_empty() => {
                        Place { table: place.steps.last().unwrap_or(&route.steps[place.from]).table, ..place }
                    }
                    Some(_) => return Err(Miss::Wrong("a path cannot go up from a step with a [test]".to_owned())),
                    None => at_step(
                        place
                            .from
                            .checked_sub(1)
                            .ok_or_else(|| Miss::Wrong("the path leads above the root".to_owned()))?,
                    ),
                },
                _ => self.down(place, step)?,
            };
        }
        Ok(place)
    }

    /// The text of an element, or one of its attributes.
    pub fn value(&self, place: Place, attribute: Option<&NameTest>) -> Result<(Selector, &Column), Miss> {
        let column = self.column(place.table, place.leaf.as_ref(), attribute)?;
        let selector =
            Selector { from: place.from, steps: place.steps, guard: place.guard, pick: Pick::Column(column) };
        Ok((selector, &self.layout.tables[place.table].columns[column]))
    }

    /// The key of an element, if it is there.
    pub fn key(&self, place: Place) -> Selector {
        let (presence, leaf) = (self.presence(&place), self.leaf(&place));
        let guard = place.guard.into_iter().chain(presence).collect();
        Selector { from: place.from, steps: place.steps, guard, pick: Pick::Key { leaf } }
    }

    /// 0 for an element with a row, and for a simple child one more than its column.
    pub fn leaf(&self, place: &Place) -> usize {
        let table = &self.layout.tables[place.table];
        place.leaf.as_ref().and_then(|leaf| table.column(Some(leaf), &Part::Text)).map_or(0, |column| column + 1)
    }

    fn presence(&self, place: &Place) -> Option<Test> {
        let columns = self.layout.tables[place.table].columns.iter().enumerate();
        place.leaf.is_some().then(|| {
            Test::Present(columns.filter(|(_, column)| column.child == place.leaf).map(|(index, _)| index).collect())
        })
    }

    fn down(&self, mut place: Place, step: &Move) -> Result<Place, Miss> {
        let Move::Child(wanted, predicates) = step else { return Ok(place) };
        if let Some(leaf) = &place.leaf {
            return Err(Miss::Unknown(format!("<{}> has no child elements", leaf.local)));
        }
        let name = self.child(place.table, wanted)?;
        match self.layout.edge(place.table, name) {
            Some(edge) => {
                place.steps.push(Step {
                    table: edge.table,
                    tests: self.tests(edge.table, None, predicates)?,
                    repeats: edge.repeats,
                });
                place.table = edge.table;
            }
            None => {
                place.guard.extend(self.tests(place.table, Some(name), predicates)?);
                place.leaf = Some(name.clone());
            }
        }
        Ok(place)
    }

    fn tests(&self, table: usize, leaf: Option<&Name>, predicates: &[Predicate]) -> Result<Vec<Test>, Miss> {
        let mut tests = Vec::new();
        for predicate in predicates {
            let equals =
                |child: Option<usize>, column: usize, text: &String| Test::Equals { child, column, text: text.clone() };
            tests.push(match (predicate, leaf) {
                (Predicate::Position(1), Some(_)) => continue,
                (Predicate::Position(_), Some(_)) => Test::Never,
                (Predicate::Position(position), None) => Test::Position(*position),
                (Predicate::Equals(Move::Attribute(name), text), _) => {
                    equals(None, self.column(table, leaf, Some(name))?, text)
                }
                (Predicate::Equals(Move::Child(..), _), Some(leaf)) => {
                    return Err(Miss::Unknown(format!("<{}> has no child elements", leaf.local)));
                }
                (Predicate::Equals(Move::Child(name, _), text), None) => {
                    let name = self.child(table, name)?;
                    match self.layout.edge(table, name) {
                        Some(edge) => equals(Some(edge.table), self.column(edge.table, None, None)?, text),
                        None => equals(None, self.column(table, Some(name), None)?, text),
                    }
                }
                (Predicate::Equals(_, text), _) => equals(None, self.column(table, leaf, None)?, text),
            });
        }
        Ok(tests)
    }

    fn child(&self, table: usize, wanted: &NameTest) -> Result<&Name, Miss> {
        let parent = &self.layout.tables[table];
        let with_tables = parent.children.iter().map(|edge| &self.layout.tables[edge.table].element);
        let names = with_tables.chain(parent.columns.iter().filter_map(|column| column.child.as_ref()));
        self.choose(&format!("child of <{}>", parent.element.local), wanted, &parent.element.namespace, names)
    }

    fn column(&self, table: usize, leaf: Option<&Name>, attribute: Option<&NameTest>) -> Result<usize, Miss> {
        let table = &self.layout.tables[table];
        let element = &leaf.unwrap_or(&table.element).local;
        let attributes = table.columns.iter().filter(|column| column.child.as_ref() == leaf).filter_map(|column| {
            match &column.part {
                Part::Attribute(name) => Some(name),
                _ => None,
            }
        });
        let part = match attribute {
            Some(NameTest { namespace: Some(namespace), local })
                if namespace == crate::read::xml::XSI_NAMESPACE && local == "type" =>
            {
                Part::Type
            }
            Some(wanted) => {
                Part::Attribute(self.choose(&format!("attribute of <{element}>"), wanted, "", attributes)?.clone())
            }
            None => Part::Text,
        };
        table.column(leaf, &part).ok_or_else(|| Miss::Unknown(format!("<{element}> has no text of its own")))
    }

    /// Among names that differ in their namespace alone, one with no prefix means the one in `usual`.
    fn choose<'n>(
        &self,
        what: &str,
        wanted: &NameTest,
        usual: &str,
        names: impl Iterator<Item = &'n Name> + Clone,
    ) -> Result<&'n Name, Miss> {
        let matching: indexmap::IndexSet<&Name> = names.clone().filter(|name| wanted.accepts(name)).collect();
        match matching.iter().find(|name| matching.len() == 1 || *name.namespace == *usual) {
            Some(name) => Ok(name),
            None if matching.is_empty() => Err(self.unknown(what, wanted, names)),
            None => Err(Miss::Wrong(format!(
                "{} could be any of {}; give it a prefix from [namespaces]",
                Quoted(&wanted.local),
                some_of(&matching)
            ))),
        }
    }

    fn unknown<'n>(&self, what: &str, wanted: &NameTest, names: impl Iterator<Item = &'n Name>) -> Miss {
        Miss::Unknown(format!(
            "{} is no {what}{}",
            Quoted(&wanted.local),
            suggestion(&wanted.local, names.map(|name| &*name.local))
        ))
    }
}
