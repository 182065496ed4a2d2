//! Finds the root elements of a source, which determine the feed that it belongs to.

use serde::{Deserialize, Serialize};

use crate::problem::{Position, Problem, Violation};
use crate::read::input::Source;
use crate::read::model::Name;
use crate::read::xml::{Context, Handler, Keep, ReadOptions, Stop, Tag};

/// The root element of a document.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Root {
    pub name: Name,
    pub member: Option<String>,
    pub position: Position,
}

impl Root {
    pub fn problem(&self, violation: Violation) -> Problem {
        Problem { member: self.member.clone(), ..violation.at(self.position, format!("/{}", self.name.local)) }
    }
}

/// Returns the distinct roots of a source's documents. Only a file that may hold several is read to its end.
pub fn roots(source: &Source, options: &ReadOptions) -> Result<Vec<Root>, Stop> {
    let mut finder = RootFinder { roots: Vec::new(), member: None };
    source.skim(options, &mut finder)?;
    Ok(finder.roots)
}

struct RootFinder {
    roots: Vec<Root>,
    member: Option<String>,
}

impl Handler for RootFinder {
    fn document(&mut self, member: Option<&str>) {
        self.member = member.map(str::to_owned);
    }

    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let is_root = context.path.len() == 1 + tag.local.len();
        if is_root && !self.roots.iter().any(|root| root.name.is(tag.namespace, tag.local)) {
            let name = Name::new(tag.namespace, tag.local);
            self.roots.push(Root { name, member: self.member.clone(), position: tag.position });
        }
        if context.may_have_more { Ok(Keep::Nothing) } else { Err(Stop::SkipRest) }
    }
}
