//! Renders tables as a Mermaid ER diagram. Mermaid has no escapes, so any character that could end a name or start a
//! directive is replaced.

use std::collections::HashMap;

use crate::shape::described::DescribedTable;
use crate::shape::layout::Namer;
use crate::value::ColumnType;

/// Sanitizes text that goes inside quotes.
fn label(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !" _-./@,:*".contains(c), "_")
}

/// Sanitizes a column's name or type, which cannot be quoted.
fn word(text: &str) -> String {
    let word = text.replace(|c: char| !c.is_ascii_alphanumeric() && !"()".contains(c), "_");
    let is_keyword = ["pk", "fk", "uk"].contains(&word.to_lowercase().as_str());
    if is_keyword || !word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        format!("_{word}")
    } else {
        word
    }
}

pub fn mermaid(tables: &[DescribedTable]) -> String {
    let mut namer = Namer::new([].into_iter(), 200);
    let mut names = HashMap::<String, String>::new();
    let mut entity = |table: &str| names.entry(table.to_owned()).or_insert_with(|| namer.pick(&[label(table)])).clone();
    let mut lines = vec!["erDiagram".to_owned()];
    for table in tables {
        lines.push(format!("    \"{}\" {{", entity(&table.spec.name.to_string())));
        for (name, column_type) in &table.spec.columns {
            let key = match table.links.iter().any(|(column, _)| column == name) {
                true => " FK",
                false if name == "_id" => " PK",
                false => "",
            };
            let origin = match table.origins.get(name) {
                Some(origin) if !origin.is_empty() => format!(" \"{}\"", label(origin)),
                _ => String::new(),
            };
            let column_type = if *column_type == ColumnType::Whole { ColumnType::Numeric } else { *column_type };
            lines.push(format!("        {} {}{key}{origin}", word(&column_type.to_string()), word(name)));
        }
        lines.push("    }".to_owned());
    }
    for table in tables {
        for (column, referenced) in &table.links {
            let cardinality = if column.starts_with('_') { "||" } else { "|o" };
            let parent = entity(referenced);
            let child = entity(&table.spec.name.to_string());
            lines.push(format!("    \"{parent}\" {cardinality}--o{{ \"{child}\" : \"{}\"", label(column)));
        }
    }
    lines.join("\n") + "\n"
}
