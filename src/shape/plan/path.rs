//! The syntax of the paths in a feed file: a small part of XPath.

use crate::problem::Quoted;
use crate::read::model::Name;
use crate::read::xml::{XML_NAMESPACE, lexical};
use crate::shape::feed::FeedFile;

/// A local name, and a namespace if it was written with a prefix.
#[derive(Debug, Clone, PartialEq)]
pub struct NameTest {
    pub namespace: Option<String>,
    pub local: String,
}

impl NameTest {
    pub fn accepts(&self, name: &Name) -> bool {
        self.local == *name.local && self.namespace.as_ref().is_none_or(|namespace| *namespace == *name.namespace)
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        self.local == other.local && self.namespace.as_ref().zip(other.namespace.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Predicate {
    Position(u32),
    /// `.`, `@name` or `child` has this value.
    Equals(Move, String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Move {
    Stay,
    Up,
    Attribute(NameTest),
    Child(NameTest, Vec<Predicate>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    /// As the feed has it.
    pub text: String,
    pub is_absolute: bool,
    pub moves: Vec<Move>,
}

impl Path {
    pub fn parse(text: &str, feed: &FeedFile) -> Result<Self, String> {
        let trimmed = text.trim();
        let mut parser = Parser { rest: trimmed.strip_prefix('/').unwrap_or(trimmed), feed };
        let moves = parser.moves().map_err(|reason| format!("the path {} cannot be read: {reason}", Quoted(text)))?;
        Ok(Self { text: trimmed.to_owned(), is_absolute: trimmed.starts_with('/'), moves })
    }

    /// The names of the elements from the root to where it leads, starting at `context`. `None` above the root.
    pub fn elements(&self, context: &[NameTest]) -> Option<Vec<NameTest>> {
        let mut names = if self.is_absolute { Vec::new() } else { context.to_vec() };
        for step in &self.moves {
            match step {
                Move::Child(name, _) => names.push(name.clone()),
                Move::Up => drop(names.pop().filter(|_| !names.is_empty())?),
                Move::Stay | Move::Attribute(_) => {}
            }
        }
        Some(names).filter(|names| !names.is_empty())
    }

    pub fn attribute(&self) -> Option<&NameTest> {
        if let Some(Move::Attribute(name)) = self.moves.last() { Some(name) } else { None }
    }

    /// `/a/b/@c`, for messages.
    pub fn describe(&self, context: &[NameTest]) -> String {
        let elements = self.elements(context).into_iter().flatten().map(|name| format!("/{}", name.local));
        elements.chain(self.attribute().map(|name| format!("/@{}", name.local))).collect()
    }
}

/// Whether `outer` names `inner` or one of its ancestors.
pub fn leads_to(outer: &[NameTest], inner: &[NameTest]) -> bool {
    outer.len() <= inner.len() && outer.iter().zip(inner).all(|(a, b)| a.agrees_with(b))
}

struct Parser<'a> {
    rest: &'a str,
    feed: &'a FeedFile,
}

impl Parser<'_> {
    fn skip(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn moves(&mut self) -> Result<Vec<Move>, String> {
        let mut moves = Vec::new();
        loop {
            let mut step = self.step()?;
            while let Move::Child(_, predicates) = &mut step
                && self.skip("[")
            {
                predicates.push(self.predicate()?);
            }
            let is_last = matches!(step, Move::Attribute(_));
            moves.push(step);
            if self.rest.is_empty() {
                return Ok(moves);
            }
            if is_last || !self.skip("/") {
                return Err(format!("{} is not expected", Quoted(self.rest)));
            }
        }
    }

    fn step(&mut self) -> Result<Move, String> {
        Ok(if self.skip("..") {
            Move::Up
        } else if self.skip(".") || self.skip("text()") {
            Move::Stay
        } else if self.skip("@") {
            Move::Attribute(self.name()?)
        } else {
            Move::Child(self.name()?, Vec::new())
        })
    }

    fn name(&mut self) -> Result<NameTest, String> {
        let (word, rest) = self.rest.split_at(self.rest.find(['/', '[', ']', '=', ' ']).unwrap_or(self.rest.len()));
        let expected = || format!("a name is expected at {}; //, * and functions are not supported", Quoted(self.rest));
        let (prefix, local) = lexical::split_qname(word).ok_or_else(expected)?;
        let namespace = match (prefix, self.feed.namespace(prefix)) {
            ("", _) => None,
            ("xml", _) => Some(XML_NAMESPACE),
            (_, None) => return Err(format!("the prefix {prefix} is not in the feed's [namespaces]")),
            (_, declared) => declared,
        };
        self.rest = rest;
        Ok(NameTest { namespace: namespace.map(str::to_owned), local: local.to_owned() })
    }

    /// From just past `[` to just past `]`.
    fn predicate(&mut self) -> Result<Predicate, String> {
        let wrong = || "a step takes [1], [@name='value'] or [child='value']".to_owned();
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let predicate = if digits > 0 {
            let position =
                self.rest[..digits].parse().ok().filter(|&position| position > 0).ok_or("positions count from 1")?;
            self.rest = &self.rest[digits..];
            Predicate::Position(position)
        } else {
            let subject =
                self.step().ok().filter(|subject| *subject != Move::Up && self.skip("=")).ok_or_else(wrong)?;
            let quote = self.rest.chars().next().filter(|quote| matches!(quote, '\'' | '"')).ok_or_else(wrong)?;
            let (value, rest) = self.rest[1..].split_once(quote).ok_or_else(wrong)?;
            self.rest = rest;
            Predicate::Equals(subject, value.to_owned())
        };
        if self.skip("]") { Ok(predicate) } else { Err(wrong()) }
    }
}
