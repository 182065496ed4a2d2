//! Paths in a document, resolved to staging tables and columns.

/// A condition on a staged row.
#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    /// It is the n-th, from 1, of its siblings that pass the tests before this one.
    Position(u32),
    /// A column has the value that this text denotes. The column is the row's own, or that of a child in `child`.
    Equals {
        child: Option<usize>,
        column: usize,
        text: String,
    },
    /// One of these columns is not NULL, so the simple child that they belong to is there.
    Present(Vec<usize>),
    Never,
}

/// From a row to those of its children in a table that pass the tests.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub table: usize,
    pub tests: Vec<Test>,
    /// There may be several.
    pub repeats: bool,
}

impl Step {
    pub fn to(table: usize, repeats: bool) -> Self {
        Self { table, tests: Vec::new(), repeats }
    }

    pub fn may_give_several(&self) -> bool {
        self.repeats && !self.tests.iter().any(|test| matches!(test, Test::Position(_)))
    }
}

/// The rows at the end of a chain of steps, each step a child of the one before.
#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    /// Never empty.
    pub steps: Vec<Step>,
    /// The first step is the root of a document; otherwise it may stand anywhere.
    pub from_root: bool,
}

impl Route {
    /// The index of the last step.
    pub fn depth(&self) -> usize {
        self.steps.len() - 1
    }

    pub fn table(&self) -> usize {
        self.steps[self.depth()].table
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field {
    /// One of the columns that every staging table has.
    System(&'static str),
    /// By its index in the layout.
    Column(usize),
}

/// A value for each row of a route: up to one of the route's steps, then down.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    /// The index of the route's step that it starts from.
    pub from: usize,
    pub steps: Vec<Step>,
    /// What the row that holds the field must pass besides.
    pub guard: Vec<Test>,
    pub field: Field,
}

impl Selector {
    pub fn system(from: usize, column: &'static str) -> Self {
        Self { from, steps: Vec::new(), guard: Vec::new(), field: Field::System(column) }
    }

    /// Whether it has to search among children, which a plain join cannot.
    pub fn needs_subquery(&self) -> bool {
        self.steps.iter().any(|step| step.repeats || !step.tests.is_empty())
    }
}
