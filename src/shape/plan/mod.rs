//! What a merge does: which main tables it writes, from which staged rows, and how.
//! The default plan and a written one come to the same shape, and one engine runs both.

mod columns;
mod default;
mod existing;
mod families;
mod lookup;
mod ownership;
mod path;
mod resolve;
mod route;
mod sourced;
mod strategy;
mod unmapped;
mod watermark;
mod written;

pub use default::{default_plan, default_table, default_table_to_make};
pub use existing::{Database, Existing, NoDatabase, UserTable, column_index};
pub use families::{Chunking, Family};
pub use lookup::Lookup;
pub use route::{Field, Route, Selector, Step, Test};
pub use unmapped::{ExtraColumns, unmapped_paths};
pub use watermark::{Level, Watermark};
pub use written::{root_names, written_plan};

use crate::shape::feed::{DeleteMissing, Meta};
use crate::shape::table::{StoredColumn, TableName, TableSpec};
use crate::value::{ColumnType, Notation};

#[derive(Debug, Default)]
pub struct Plan {
    /// Each stands after those that it rests on.
    pub tables: Vec<TablePlan>,
    /// The ways to the records that a problem sets aside.
    pub records: Vec<Route>,
    /// Warnings about paths that no file has had so far.
    pub unmatched: Vec<String>,
    /// The tables that are written in chunks, after all others, in this order.
    pub families: Vec<Family>,
}

impl Plan {
    /// The tables that it writes and a rollback does not restore, each with its storage engine.
    pub fn non_transactional_tables(&self) -> Vec<(&TableName, &str)> {
        self.tables.iter().flat_map(TablePlan::non_transactional_tables).collect()
    }

    /// The index of the table that has no parent, among a table and its ancestors.
    pub fn top_of(&self, mut table: usize) -> usize {
        while let Some(parent) = self.tables[table].parent() {
            table = parent;
        }
        table
    }

    /// Whether it searches among the children of each staged row, which needs an index.
    pub fn searches_children(&self) -> bool {
        let in_tests = |tests: &[Test]| {
            tests.iter().skip(1).any(|test| matches!(test, Test::Position(_)))
                || tests.iter().any(|test| matches!(test, Test::Equals { child: Some(_), .. }))
        };
        let mut inputs = self.tables.iter().flat_map(|table| &table.inputs);
        inputs.any(|input| {
            input.route.steps.iter().any(|step| in_tests(&step.tests))
                || input.sources.iter().flat_map(Source::selectors).any(Selector::needs_subquery)
        })
    }
}

#[derive(Debug)]
pub struct TablePlan {
    pub name: TableName,
    pub owner: Owner,
    pub mode: Mode,
    pub columns: Vec<ColumnPlan>,
    /// Each place in the documents that rows come from, with a source for each column.
    pub inputs: Vec<Input>,
    /// The local names of the roots that a written table takes rows from.
    pub roots: Vec<String>,
    pub history: Option<TableSpec>,
    /// A later table needs the ids of its rows.
    pub is_referred_to: bool,
    /// It is in one of the plan's families.
    pub chunking: Option<Chunking>,
}

#[derive(Debug)]
pub enum Owner {
    /// Made and altered as need be.
    Ours(TableSpec),
    /// Filled as it stands.
    User(UserTable),
}

/// Columns are given by their index in the table's plan.
#[derive(Debug)]
pub enum Mode {
    /// Appends the staged rows as they are, ids and all. `parents` are the tables that their parents can be in.
    Copy {
        parents: Vec<String>,
    },
    Append(Increment),
    Replace {
        scope: Vec<usize>,
    },
    Upsert {
        key: Vec<usize>,
        version: Vec<usize>,
        increment: Increment,
    },
    Dimension,
    /// Matched by position if it has no key. `link` is the column that holds the parent's id in a user's table.
    Child {
        parent: usize,
        key: Vec<usize>,
        link: Option<usize>,
    },
}

/// What a file says about the rows that it does not deliver.
#[derive(Debug, Default)]
pub struct Increment {
    pub scope: Vec<usize>,
    pub watermark: Option<Watermark>,
    pub delete_missing: Option<DeleteMissing>,
}

impl TablePlan {
    pub fn key(&self) -> &[usize] {
        match &self.mode {
            Mode::Upsert { key, .. } | Mode::Child { key, .. } => key,
            _ => &[],
        }
    }

    pub fn version(&self) -> &[usize] {
        if let Mode::Upsert { version, .. } = &self.mode { version } else { &[] }
    }

    pub fn parent(&self) -> Option<usize> {
        if let Mode::Child { parent, .. } = self.mode { Some(parent) } else { None }
    }

    /// In a user's child table, the column that holds the parent's id.
    pub fn link(&self) -> Option<usize> {
        if let Mode::Child { link, .. } = self.mode { link } else { None }
    }

    fn increment(&self) -> Option<&Increment> {
        if let Mode::Append(increment) | Mode::Upsert { increment, .. } = &self.mode { Some(increment) } else { None }
    }

    pub fn scope(&self) -> &[usize] {
        if let Mode::Replace { scope } = &self.mode {
            scope
        } else {
            self.increment().map_or(&[], |increment| &increment.scope)
        }
    }

    pub fn watermark(&self) -> Option<&Watermark> {
        self.increment()?.watermark.as_ref()
    }

    pub fn delete_missing(&self) -> Option<DeleteMissing> {
        self.increment()?.delete_missing
    }

    pub fn user_table(&self) -> Option<&UserTable> {
        if let Owner::User(table) = &self.owner { Some(table) } else { None }
    }

    /// Among itself and the tables that its lookups add to.
    fn non_transactional_tables(&self) -> impl Iterator<Item = (&TableName, &str)> {
        let own = self.user_table().and_then(|table| Some((&self.name, table.non_transactional_engine.as_deref()?)));
        let lookups = self.inputs.iter().flat_map(|input| &input.sources).filter_map(Source::lookup);
        own.into_iter().chain(lookups.filter_map(|own| Some((&own.table, own.non_transactional_engine.as_deref()?))))
    }

    /// The index of the column that is the user's primary key.
    pub fn mapped_id(&self) -> Option<usize> {
        let id = self.user_table()?.id()?;
        self.columns.iter().position(|column| column.name() == id.name)
    }

    /// The column that identifies a row. A user's table may have none.
    pub fn id(&self) -> Option<StoredColumn> {
        self.user_table().map_or(Some(StoredColumn::new("_id", ColumnType::BigInt)), |table| table.id().cloned())
    }
}

#[derive(Debug, Clone)]
pub struct ColumnPlan {
    /// Its name, and what it holds.
    pub stored: StoredColumn,
    /// The type that the feed casts the value to first.
    pub cast: Option<(ColumnType, Notation)>,
    pub is_checksummed: bool,
    /// The table of the plan whose ids it holds.
    pub refers_to: Option<usize>,
}

impl ColumnPlan {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self { stored: StoredColumn::new(name, column_type), cast: None, is_checksummed: true, refers_to: None }
    }

    pub fn name(&self) -> &str {
        &self.stored.name
    }

    /// The type whose spelling its values have. In a text column of the user's, that is the cast's.
    pub fn value_type(&self) -> ColumnType {
        match &self.cast {
            Some((cast, _)) if self.stored.column_type.is_text() => *cast,
            _ => self.stored.column_type,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Input {
    pub route: Route,
    pub sources: Vec<Source>,
    /// Tells the rows apart from the route's own where they are simple children of those: 0, or one more than the child's column.
    pub leaf: usize,
    pub parent: Option<Link>,
    /// The index of the route's step that is the record.
    pub record: Option<usize>,
    /// The element's path, for messages.
    pub path: String,
}

#[derive(Debug, Clone)]
pub enum Source {
    Null,
    Constant(String),
    Meta(Meta),
    /// With its path, for messages.
    Staged(Selector, String),
    Reference(Link, String),
    Lookup(Box<Lookup>),
}

/// Finds the row that an element became in an earlier table of the plan.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    pub table: usize,
    /// Gives the staged id, which with `leaf` identifies the element.
    pub element: Selector,
    pub leaf: usize,
}

impl Source {
    /// All that it reads from staging.
    pub fn selectors(&self) -> Vec<&Selector> {
        match self {
            Self::Staged(selector, _) | Self::Reference(Link { element: selector, .. }, _) => vec![selector],
            Self::Lookup(lookup) => lookup.keys.iter().flat_map(|(_, source)| source.selectors()).collect(),
            Self::Null | Self::Constant(_) | Self::Meta(_) => Vec::new(),
        }
    }

    pub fn lookup(&self) -> Option<&Lookup> {
        if let Self::Lookup(lookup) = self { Some(lookup) } else { None }
    }

    /// Where its value stands in the document, if anywhere.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Staged(_, path) | Self::Reference(_, path) => Some(path),
            Self::Lookup(lookup) => lookup.keys.iter().find_map(|(_, source)| source.path()),
            Self::Null | Self::Constant(_) | Self::Meta(_) => None,
        }
    }
}
