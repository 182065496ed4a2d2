//! Reads XML that is escaped within an element, its *host*, as the children of that element.

use std::sync::Arc;

use quick_xml::escape::partial_escape;
use quick_xml::events::Event;

use super::document::{XmlParser, fixed_position};
use super::reader::explain;
use super::{Dtd, Handler, PayloadStep, Stop, lexical, malformed};
use crate::problem::{Position, Quoted, Violation};

/// Embedded XML is parsed by recursion.
const MAX_NESTED: usize = 16;

/// The path of hosts. Only its local names count.
#[derive(Debug, Clone)]
pub struct HostPath(pub Vec<PayloadStep>);

impl HostPath {
    /// Returns `None` for a path with `//` or `*`.
    pub fn plain_names(&self) -> Option<Vec<&str>> {
        self.0.iter().map(|step| step.local.as_deref().filter(|_| !step.is_deep)).collect()
    }
}

/// Whether `steps` lead to the last of `names`.
fn reaches(steps: &[PayloadStep], names: &[&str]) -> bool {
    // `matched[count]`: whether the names so far can be those of the first `count` steps, and of a gap after them.
    let mut matched = vec![false; steps.len() + 1];
    matched[0] = true;
    for name in names {
        matched[steps.len()] = false;
        for (count, step) in steps.iter().enumerate().rev() {
            matched[count + 1] |= matched[count] && step.accepts_local(name);
            matched[count] &= step.is_deep;
        }
    }
    matched[steps.len()]
}

/// The innermost open element, if it is a host that has had no child.
pub struct Host {
    position: Position,
    /// The text is held back until it is known to be XML or not.
    pub text: String,
}

impl<H: Handler> XmlParser<'_, '_, H> {
    /// Call after a start tag. A path may start at the root of the file, or at that of a payload.
    #[cold]
    pub(super) fn open_host(&mut self, local: &str, position: Position) {
        let is_host = |HostPath(steps): &HostPath| {
            let starts_at = |outer: &str| {
                let names: Vec<&str> =
                    outer.split('/').skip(1).chain(self.context.path.as_str().split('/').skip(1)).collect();
                reaches(steps, &names)
            };
            steps.last().is_some_and(|last| last.accepts_local(local))
                && (starts_at("") || starts_at(&self.context.path.outer()))
        };
        if self.options.embedded.iter().any(is_host) {
            self.host = Some(Host { position, text: String::new() });
            self.capture.is_paused = true;
        }
    }

    /// Ends a host's text. Text that does not start as XML does, or that a child follows, stays text.
    #[cold]
    pub(super) fn close_host(&mut self, is_at_end: bool) -> Result<(), Stop> {
        let Some(Host { position, text }) = self.host.take() else { return Ok(()) };
        self.capture.is_paused = false;
        self.text_run = 0;
        let xml = lexical::trim(lexical::trim(&text).trim_start_matches('\u{FEFF}'));
        if !is_at_end || !xml.starts_with('<') {
            self.capture.write(&[&partial_escape(&text)]);
            return if text.is_empty() { Ok(()) } else { self.text(&text) };
        }
        let xml = xml.replace("\r\n", "\n").replace('\r', "\n");
        // A handler cannot take back the events before an error, so a trial comes first.
        if self.options.tolerates_bad_embedded_xml
            && self.embedding_depth == 0
            && let Err(Stop::Problem(problem)) = self.trial_parser(&mut ()).read_embedded(&xml, position)
            && problem.violation.rule != "limit"
        {
            self.capture.write(&[&partial_escape(&text)]);
            self.handler.recoverable_problem(*problem);
            return Ok(());
        }
        self.read_embedded(&xml, position)
    }

    /// The embedded document has its own DOCTYPE and default namespace.
    fn read_embedded(&mut self, xml: &str, position: Position) -> Result<(), Stop> {
        if self.embedding_depth == MAX_NESTED {
            let message = format!("embedded XML is nested past the limit of {MAX_NESTED} levels");
            return Err(self.stop(Violation::new("limit", message), position));
        }
        let host_path = self.context.path.to_string();
        let doctype = std::mem::take(&mut self.entities.doctype);
        let namespaces = self.context.namespaces.mark();
        self.context.namespaces.declare("", "");
        self.embedding_depth += 1;
        let read = self.embedded_events(xml, position);
        self.embedding_depth -= 1;
        self.context.namespaces.return_to(namespaces);
        self.entities.doctype = doctype;
        read.map_err(|stop| match stop {
            Stop::Problem(mut problem) if matches!(problem.violation.rule.as_str(), "wellFormed" | "entity") => {
                let message = problem.violation.message.replace("the file is cut off", "the text is cut off");
                problem.violation.message = format!("in the embedded XML, {message}");
                problem.violation.at(position, host_path).into()
            }
            other => other,
        })
    }

    fn embedded_events(&mut self, xml: &str, position: Position) -> Result<(), Stop> {
        let mut tokens = quick_xml::Reader::from_str(xml);
        tokens.config_mut().allow_dangling_amp = self.entities.may_repair;
        let depth = self.depth();
        loop {
            match tokens.read_event().map_err(|error| self.stop(explain(&error), position))? {
                Event::Eof if self.depth() == depth => return Ok(()),
                Event::Eof => {
                    let message = format!("the element {} is never closed", Quoted(self.innermost_name()));
                    return Err(self.stop(malformed(message), position));
                }
                Event::Decl(_) if self.depth() == depth => {}
                Event::DocType(text) if self.depth() == depth => {
                    let dtd = Dtd::of_doctype(&text, self.options.limits);
                    self.entities.doctype = Arc::new(dtd.map_err(|(violation, _)| self.stop(violation, position))?);
                }
                event => self.event(&event, fixed_position(position))?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_step_passes_over_any_ancestors() {
        let step = |is_deep: bool, local: &str| PayloadStep { is_deep, namespace: None, local: Some(local.into()) };
        let steps = [step(false, "a"), step(true, "b"), step(false, "c")];
        for (path, is_reached) in
            [("a/b/c", true), ("a/x/b/b/c", true), ("a/b/x/c", false), ("x/a/b/c", false), ("a/b/c/c", false)]
        {
            assert_eq!(reaches(&steps, &path.split('/').collect::<Vec<&str>>()), is_reached, "{path}");
        }
    }
}
