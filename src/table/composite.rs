//! Splits and joins the literal of a composite value, such as `(1.50,"a, b",)`, as PostgreSQL reads it.

pub fn join(fields: &[Option<String>]) -> String {
    let quote = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""));
    let quoted: Vec<String> = fields.iter().map(|field| field.as_deref().map(quote).unwrap_or_default()).collect();
    format!("({})", quoted.join(","))
}

/// The text of each field, which is `None` for NULL. Returns `None` if the literal is malformed.
pub fn split(literal: &str) -> Option<Vec<Option<String>>> {
    let mut characters = literal.trim_ascii().strip_prefix('(')?.strip_suffix(')')?.chars().peekable();
    let mut fields = Vec::new();
    let mut field: Option<String> = None;
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        if character == ',' && !is_quoted {
            fields.push(field.take());
            continue;
        }
        let text = field.get_or_insert_default();
        match character {
            '\\' => text.push(characters.next()?),
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => text.push('"'),
            '"' => is_quoted = !is_quoted,
            other => text.push(other),
        }
    }
    fields.push(field);
    (!is_quoted).then_some(fields)
}

#[cfg(test)]
mod tests {
    use super::{join, split};

    #[test]
    fn fields_are_split_and_unquoted() {
        let cases = [
            ("(1,,\"\")", Some(vec![Some("1"), None, Some("")])),
            (r#" ("a,""b",c\,d ) "#, Some(vec![Some("a,\"b"), Some("c,d ")])),
            ("(\"a)", None),
            ("1,2", None),
        ];
        for (literal, expected) in cases {
            let fields = split(literal);
            assert_eq!(fields.as_deref().map(join).and_then(|joined| split(&joined)), fields);
            let found = fields.as_ref().map(|fields| fields.iter().map(Option::as_deref).collect::<Vec<_>>());
            assert_eq!(found, expected, "{literal}");
        }
    }
}
