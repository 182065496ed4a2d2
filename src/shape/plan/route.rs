//! Paths in a document, resolved to the element types and columns of the layout.

/// A condition on an element's row.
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
    pub fn may_give_several(&self) -> bool {
        self.repeats && !self.tests.iter().any(|test| matches!(test, Test::Position(_)))
    }
}

/// The rows at the end of a chain of steps from the root, each step a child of the one before.
#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    /// Never empty.
    pub steps: Vec<Step>,
}

impl Route {
    /// The index of the last step.
    pub fn depth(&self) -> usize {
        self.steps.len() - 1
    }

    pub fn table(&self) -> usize {
        self.steps[self.depth()].table
    }

    pub fn has_tests(&self) -> bool {
        self.steps.iter().any(|step| !step.tests.is_empty())
    }
}

/// What is taken from the row that a selector ends at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pick {
    /// By its index in the layout.
    Column(usize),
    /// The key of an element: the row's own if `leaf` is 0, or else that of its simple child in the column `leaf - 1`.
    Key { leaf: usize },
}

/// A value for each row of a route: up to one of the route's steps, then down.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    /// The index of the route's step that it starts from.
    pub from: usize,
    pub steps: Vec<Step>,
    /// What the row that it ends at must pass besides.
    pub guard: Vec<Test>,
    pub pick: Pick,
}

impl Selector {
    /// Takes something from the row at a step of the route.
    pub fn at_step(from: usize, pick: Pick) -> Self {
        Self { from, steps: Vec::new(), guard: Vec::new(), pick }
    }
}
