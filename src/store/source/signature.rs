//! Computes the key under which an audit table's watermark is stored. The key changes with the source, the audit table
//! and the mapped columns, since a watermark is valid only for those. The hashed text is a stored format.

use super::relation::Relation;
use crate::shape::feed::{Changes, ColumnOptions, Meta, Missing};
use crate::shape::plan::TablePlan;
use crate::sql::Sql;
use crate::store::ledger::watermarks;

/// `audit` is the audit table as a FROM clause names it.
pub fn signature(plan: &TablePlan, relation: &Relation<'_>, audit: &Sql, changes: &Changes) -> String {
    let names = plan.columns.iter().map(|column| column.name().to_owned());
    let listed = relation.section.columns.iter().flatten();
    let sources = listed.map(|(name, spec)| format!("{name} {}", options_text(&spec.get_ref().0)));
    let mapped: Vec<String> = names.chain(sources).collect();
    let text = [relation.from.as_str(), audit.as_str(), &changes.watermark.0.join("\0"), &mapped.join("\0")].join("\n");
    format!("{}{}", watermarks::AUDIT_PREFIX, &blake3::hash(text.as_bytes()).to_hex()[..32])
}

/// Spells the options as their `Debug` output did when the format was fixed. A new option must not change this text
/// unless the option is set.
fn options_text(options: &ColumnOptions) -> String {
    let text = |option: &Option<String>| option.as_deref().map(quoted);
    let constant = options.constant.as_ref().map(|constant| {
        format!("Scalar {{ text: {}, type_name: {} }}", quoted(&constant.text), quoted(constant.type_name))
    });
    let meta = options.meta.map(|meta| match meta {
        Meta::FileName => "FileName",
        Meta::LoadId => "LoadId",
        Meta::LoadedAt => "LoadedAt",
        Meta::Line => "Line",
        Meta::Member => "Member",
    });
    let matches = options.matches.as_ref().map(|matches| {
        let pairs: Vec<String> =
            matches.iter().map(|(name, spec)| format!("{}: {}", quoted(name), options_text(&spec.0))).collect();
        format!("{{{}}}", pairs.join(", "))
    });
    let missing = options.missing.map(|missing| match missing {
        Missing::Error => "Error",
        Missing::Null => "Null",
        Missing::Insert => "Insert",
    });
    let fields = [
        ("path", text(&options.path)),
        ("type_name", text(&options.type_name)),
        ("format", options.format.as_ref().map(|formats| quoted(&formats.0.join("\0")))),
        ("decimal_mark", text(&options.decimal_mark)),
        ("constant", constant),
        ("meta", meta.map(str::to_owned)),
        ("reference", text(&options.reference)),
        ("at", text(&options.at)),
        ("lookup", text(&options.lookup)),
        ("matches", matches),
        ("value", text(&options.value)),
        ("missing", missing.map(str::to_owned)),
    ];
    let fields = fields.map(|(name, value)| match value {
        Some(value) => format!("{name}: Some({value})"),
        None => format!("{name}: None"),
    });
    let first_year = options.first_year.map(|year| format!(", first_year: Some({year})")).unwrap_or_default();
    let as_of = options.as_of.as_ref().map(|time| format!(", as_of: {}", options_text(&time.0))).unwrap_or_default();
    let between = options.between.as_ref().map(|bounds| format!(", between: {}", quoted(&bounds.join("\0"))));
    let between = between.unwrap_or_default();
    format!("ColumnSpec(ColumnOptions {{ {}{first_year}{as_of}{between} }})", fields.join(", "))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            _ if c.is_control() => out.extend(c.escape_unicode()),
            _ => out.push(c),
        }
    }
    out + "\""
}
