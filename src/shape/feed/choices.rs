//! The two ways to adjust generated tables without writing `[tables]`: `types` and `rows`.

use toml::Table;

use super::{AbsolutePath, FeedFile};
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::xpath::NodeKind;
use crate::value::ColumnType;

/// Stands in for the path of the feed file that `rows` generates.
pub(super) const ROWS_FLAG: &str = "--rows";

/// An entry of `types`.
#[derive(Debug, Clone)]
pub struct ChosenType {
    /// The path as the user spells it.
    pub text: String,
    pub path: AbsolutePath,
    pub column_type: ColumnType,
}

impl ChosenType {
    /// Parses `PATH=TYPE`.
    pub(super) fn parse(entry: &str, file: &FeedFile) -> Result<Self, String> {
        let malformed = || format!("{} is not PATH=TYPE, such as /orders/order/total=double", Quoted(entry));
        let (text, type_name) = entry.rsplit_once('=').ok_or_else(malformed)?;
        let path = AbsolutePath::parse(text, file)?;
        if !path.expression.is_pattern() || path.patterns.iter().any(|pattern| pattern.kind() == Some(NodeKind::Text)) {
            return Err(format!("{} must go down to an element or an attribute, with no tests", Quoted(text)));
        }
        match ColumnType::parse(type_name)? {
            ColumnType::Binary => Err("binary needs a column in [tables], where it is decoded".to_owned()),
            column_type => Ok(Self { text: text.to_owned(), path, column_type }),
        }
    }
}

/// Generates a feed file with a table for each `NAME=PATH`, and the namespaces of the `given` file.
pub(super) fn rows_file(entries: &[String], given: &FeedFile) -> Result<FeedFile> {
    let refusal = |reason: String| Error::Usage(format!("{ROWS_FLAG}: {reason}"));
    let mut tables = Table::new();
    for entry in entries {
        let Some((name, path)) = entry.split_once('=').filter(|(name, _)| !name.contains(['/', '['])) else {
            return Err(refusal(format!("{} is not NAME=PATH, such as line=/orders/order/line", Quoted(entry))));
        };
        AbsolutePath::of_elements(path, given).map_err(refusal)?;
        let section = Table::from_iter([("from".to_owned(), path.into())]);
        if tables.insert(name.trim().to_owned(), section.into()).is_some() {
            return Err(refusal(format!("{} is given twice; PATH | PATH puts both into one table", Quoted(name))));
        }
    }
    let namespaces = given.namespaces().iter().map(|(prefix, uri)| (prefix.clone(), uri.as_str().into()));
    let file = [("namespaces".to_owned(), Table::from_iter(namespaces).into()), ("tables".to_owned(), tables.into())];
    FeedFile::parse(ROWS_FLAG.to_owned(), Table::from_iter(file).to_string())
}
