//! Tables as a Mermaid ER diagram. Mermaid has no escapes, so what could end a name or start a directive is replaced.

use std::collections::HashMap;

use crate::shape::described::Described;
use crate::shape::layout::Namer;
use crate::value::ColumnType;

/// For the inside of quotes.
fn label(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !" _-./@,:*".contains(c), "_")
}

/// For a column's name or type, which stand bare.
fn word(text: &str) -> String {
    let word = text.replace(|c: char| !c.is_ascii_alphanumeric() && !"()".contains(c), "_");
    let is_keyword = ["pk", "fk", "uk"].contains(&word.to_lowercase().as_str());
    if is_keyword || !word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        format!("_{word}")
    } else {
        word
    }
}

pub fn mermaid(tables: &[Described]) -> String {
    let (mut namer, mut names) = (Namer::new([].into_iter(), 200), HashMap::<String, String>::new());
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
            let origin = table
                .origins
                .get(name)
                .filter(|origin| !origin.is_empty())
                .map(|origin| format!(" \"{}\"", label(origin)));
            let column_type = if *column_type == ColumnType::Whole { ColumnType::Numeric } else { *column_type };
            lines.push(format!(
                "        {} {}{key}{}",
                word(&column_type.to_string()),
                word(name),
                origin.unwrap_or_default()
            ));
        }
        lines.push("    }".to_owned());
    }
    for (table, (column, other)) in tables.iter().flat_map(|table| table.links.iter().map(move |link| (table, link))) {
        let one = if column.starts_with('_') { "||" } else { "|o" };
        lines.push(format!(
            "    \"{}\" {one}--o{{ \"{}\" : \"{}\"",
            entity(other),
            entity(&table.spec.name.to_string()),
            label(column)
        ));
    }
    lines.join("\n") + "\n"
}
