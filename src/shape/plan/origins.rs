//! A table's `from` paths, and the expressions that are evaluated for their elements, checked against the layout.

use std::ops::Range;

use indexmap::IndexMap;
use toml::Spanned;

use super::spots::{Explorer, Spot, Spots};
use super::written::Planner;
use crate::error::Result;
use crate::problem::Quoted;
use crate::shape::feed::{AbsolutePath, Columns, FeedFile, OneOrMany, TableSection};
use crate::shape::xpath::{Expr, Kind, Pattern, Reach, Use};

/// One `from` path.
#[derive(Clone)]
pub(super) struct Origin<'f> {
    /// As the feed has it.
    pub text: &'f str,
    pub path: AbsolutePath,
    /// Empty with loose paths, or if no file has had its elements yet.
    pub spots: Spots,
    /// Those that only its rows have.
    pub columns: Option<&'f Columns>,
}

impl Origin<'_> {
    /// Where its elements stand, for messages.
    pub fn label(&self) -> String {
        match self.path.patterns.as_slice() {
            [only] => only.to_string(),
            _ => self.text.trim().to_owned(),
        }
    }
}

/// An expression, as it is evaluated for the rows of one origin.
pub(super) struct Bound {
    pub expression: Expr,
    /// Of the nodes that it gives.
    pub patterns: Vec<Pattern>,
    pub spots: Spots,
    /// Where its value stands, for messages.
    pub label: String,
}

/// The roots that a feed's tables take rows from.
#[derive(Default, Clone)]
pub struct RootNames {
    /// Their local names, and a place where each is written.
    pub named: IndexMap<String, Range<usize>>,
    /// Some `from` starts with `//` or `*`.
    pub takes_any: bool,
}

impl RootNames {
    pub fn of(file: &FeedFile) -> Self {
        let mut roots = Self::default();
        let of_deletes = file.tables().values().flat_map(|section| &section.deletes).map(|deletes| &deletes.from);
        for from in file.tables().values().flat_map(TableSection::ways).map(|(from, _)| from).chain(of_deletes) {
            let paths = from.get_ref().0.iter().filter_map(|text| AbsolutePath::parse(text, file).ok());
            for pattern in paths.flat_map(|path| path.patterns) {
                roots.takes_any |= pattern.root().is_none();
                roots.named.extend(pattern.root().map(|name| (name.to_owned(), from.span())));
            }
        }
        roots
    }
}

impl<'a> Planner<'a> {
    pub(super) fn origins(
        &mut self,
        ways: impl Iterator<Item = (&'a Spanned<OneOrMany>, Option<&'a Columns>)>,
    ) -> Result<Vec<Origin<'a>>> {
        let (mut origins, file): (Vec<Origin<'a>>, _) = (Vec::new(), self.file);
        for (from, columns) in ways {
            let wrong = |reason: String| file.error(from.span(), reason);
            if from.get_ref().0.is_empty() {
                return Err(wrong("from is empty".to_owned()));
            }
            for text in &from.get_ref().0 {
                if origins.iter().any(|other| other.text.trim() == text.trim()) {
                    return Err(wrong(format!("from names {} twice", Quoted(text))));
                }
                let path = AbsolutePath::of_elements(text, file).map_err(|reason| wrong(format!("from: {reason}")))?;
                let top = Spots::from_iter((!self.settings.has_loose_paths).then_some(Spot::Document));
                let spots = self.explore(text, &[(&path.expression, &top)], from.span())?.remove(0);
                origins.push(Origin { text, path, spots, columns });
            }
        }
        Ok(origins)
    }

    /// Reads an expression once for each origin. `name` is what it is written for.
    pub(super) fn bind(
        &mut self,
        name: &str,
        text: &str,
        span: Range<usize>,
        origins: &[Origin<'_>],
    ) -> Result<Vec<Bound>> {
        let file = self.file;
        let wrong = |reason: String| file.error(span.clone(), format!("{name}: {reason}"));
        let parsed = file.expression(text).map_err(wrong)?;
        let mut bound = Vec::new();
        for origin in origins {
            let expression = self.shortened(&parsed, text, origin).map_err(wrong)?;
            let patterns = Reach::default().add(&expression, &origin.path.patterns, Use::Presence);
            let patterns = patterns.map_err(|mistake| wrong(mistake.describe(text)))?;
            let is_within_root = |pattern: &Pattern| pattern.0.first().is_some_and(|hop| hop.kind == Kind::Element);
            if expression.is_plain() && !patterns.iter().any(is_within_root) {
                return Err(wrong(format!("{} leads above the root", Quoted(text))));
            }
            let label = if let [only] = patterns.as_slice() { only.to_string() } else { origin.label() };
            bound.push(Bound { expression, patterns, spots: Spots::new(), label });
        }
        let contexts = bound.iter().zip(origins).map(|(own, origin)| (&own.expression, &origin.spots));
        let spots = self.explore(text, &contexts.collect::<Vec<(&Expr, &Spots)>>(), span)?;
        bound.iter_mut().zip(spots).for_each(|(own, spots)| own.spots = spots);
        Ok(bound)
    }

    /// An absolute path through a row's ancestors is evaluated from the row, so that it need not wait for the end of
    /// the document. Where such an ancestor can repeat, XPath means all of them and the user most likely one, so
    /// the path is refused. A stored feed keeps the relative meaning, by which earlier releases mapped its rows.
    fn shortened(&self, path: &Expr, text: &str, origin: &Origin<'_>) -> Result<Expr, String> {
        let from = &origin.path.expression;
        let shared = path.steps_shared_with(from);
        let Some(steps) = from.child_steps().filter(|_| shared > 0) else { return Ok(path.clone()) };
        let up = steps.len() - shared;
        let may_repeat =
            self.settings.has_loose_paths || origin.spots.iter().any(|spot| self.repeats_within(spot, shared));
        if shared == 1 || !may_repeat || self.settings.is_stored {
            return Ok(path.made_relative(shared, up));
        }
        let rest = text.trim().splitn(shared + 2, '/').nth(shared + 1);
        let relative: Vec<&str> = std::iter::repeat_n("..", up).chain(rest).collect();
        let relative = if relative.is_empty() { ".".to_owned() } else { relative.join("/") };
        Err(format!(
            "{} selects from every such element of the document; write {} for the value of the row's own",
            Quoted(text),
            Quoted(&relative)
        ))
    }

    /// Whether any of the first `levels` elements on the way to a spot can repeat.
    fn repeats_within(&self, spot: &Spot, levels: usize) -> bool {
        let Spot::Element(element) = spot else { return true };
        let route: Vec<usize> = element.above.iter().copied().chain([element.table]).take(levels).collect();
        let repeats = |pair: &[usize]| {
            self.layout.tables[pair[0]].children.iter().any(|edge| edge.table == pair[1] && edge.repeats)
        };
        route.windows(2).any(repeats)
    }

    /// Follows the forms of one expression, each from its context.
    fn explore(&mut self, text: &str, each: &[(&Expr, &Spots)], span: Range<usize>) -> Result<Vec<Spots>> {
        let mut explorer = Explorer::new(self.layout, each.iter().all(|(expression, _)| expression.is_plain()));
        let spots: Vec<Spots> = each.iter().map(|(expression, context)| explorer.follow(expression, context)).collect();
        if let Some(mistake) = &explorer.wrong {
            return Err(self.file.error(span, mistake.describe(text)));
        }
        // An expression may well allow for what no file has had yet.
        let is_found = !explorer.is_plain
            && (!each.iter().all(|(own, _)| own.selects_nodes()) || spots.iter().any(|own| !own.is_empty()));
        let unknown = explorer.unknown().find(|own| self.is_strict || !is_found || own.reason.contains("did you mean"));
        // A path is short enough to find a name in.
        let reason = unknown.map(|own| if explorer.is_plain { own.reason.clone() } else { own.describe(text) });
        reason.map_or(Ok(()), |reason| self.note_unknown(reason, span)).map(|()| spots)
    }

    /// With no XSD, what the layout lacks may yet come.
    pub(super) fn note_unknown(&mut self, reason: String, span: Range<usize>) -> Result<()> {
        if self.is_strict {
            return Err(self.file.error(span, reason));
        }
        self.unmatched.push(format!("{}: in the files so far, {reason}", self.file.place(span)));
        Ok(())
    }
}
