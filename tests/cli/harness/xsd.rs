//! Small schemas, so that a test spells out only the part that it is about.

pub const XSI: &str = r#"xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance""#;

/// `body` starts on line 2.
pub fn schema(body: &str) -> String {
    schema_with("", body)
}

pub fn schema_with(attributes: &str, body: &str) -> String {
    format!("<xs:schema xmlns:xs=\"http://www.w3.org/2001/XMLSchema\" {attributes}>\n{body}\n</xs:schema>")
}

/// A root `list` of any number of `item`s, whose complex type holds `content`.
pub fn list(content: &str) -> String {
    schema(&list_element(content))
}

/// The root of [`list`], to stand beside other definitions.
pub fn list_element(content: &str) -> String {
    let item = format!(r#"<xs:element name="item" maxOccurs="unbounded"><xs:complexType>{content}</xs:complexType>"#);
    root("list", &format!("{item}</xs:element>"))
}

/// A global element that holds a sequence of `particles`.
pub fn root(name: &str, particles: &str) -> String {
    format!(r#"<xs:element name="{name}"><xs:complexType>{}</xs:complexType></xs:element>"#, sequence(particles))
}

pub fn sequence(particles: &str) -> String {
    format!("<xs:sequence>{particles}</xs:sequence>")
}

/// A [`list`] whose items have these optional elements. See [`field`].
pub fn list_of(fields: &[(&str, &str)]) -> String {
    list(&sequence(&fields.iter().map(|(name, kind)| field(name, kind)).collect::<String>()))
}

/// An optional element. `kind` is a built-in type and its facets, such as `decimal totalDigits=5 fractionDigits=2`.
pub fn field(name: &str, kind: &str) -> String {
    let mut words = kind.split(' ');
    let base = words.next().unwrap();
    let facet = |word: &str| word.split_once('=').map(|(facet, value)| format!(r#"<xs:{facet} value="{value}"/>"#));
    match words.map(|word| facet(word).unwrap()).collect::<String>().as_str() {
        "" => format!(r#"<xs:element name="{name}" type="xs:{base}" minOccurs="0"/>"#),
        facets => {
            let restriction = format!(r#"<xs:restriction base="xs:{base}">{facets}</xs:restriction>"#);
            format!(
                r#"<xs:element name="{name}" minOccurs="0"><xs:simpleType>{restriction}</xs:simpleType></xs:element>"#
            )
        }
    }
}

/// A document for [`list`], with the content of the nth item on line n.
pub fn items(contents: &[&str]) -> String {
    let items: Vec<String> = contents.iter().map(|content| format!("<item>{content}</item>")).collect();
    format!("<list {XSI}>{}</list>", items.join("\n"))
}
