//! XSD's built-in types, and the attributes of the `xml:` namespace.

use std::sync::{Arc, LazyLock};

use super::primitive::Primitive;
use super::simple::LexicalRule;
use super::*;
use crate::read::xml::XML_NAMESPACE;
use crate::value::time::MomentKind;

const PRIMITIVES: [(&str, Primitive); 19] = [
    ("string", Primitive::String),
    ("boolean", Primitive::Boolean),
    ("decimal", Primitive::Decimal),
    ("float", Primitive::Float),
    ("double", Primitive::Double),
    ("duration", Primitive::Duration),
    ("dateTime", Primitive::Moment(MomentKind::DateTime)),
    ("date", Primitive::Moment(MomentKind::Date)),
    ("time", Primitive::Moment(MomentKind::Time)),
    ("gYearMonth", Primitive::Moment(MomentKind::YearMonth)),
    ("gYear", Primitive::Moment(MomentKind::Year)),
    ("gMonthDay", Primitive::Moment(MomentKind::MonthDay)),
    ("gDay", Primitive::Moment(MomentKind::Day)),
    ("gMonth", Primitive::Moment(MomentKind::Month)),
    ("hexBinary", Primitive::HexBinary),
    ("base64Binary", Primitive::Base64Binary),
    ("anyURI", Primitive::AnyUri),
    ("QName", Primitive::QName),
    ("NOTATION", Primitive::QName),
];

/// The types that add a lexical rule to their base, as `(name, base, rule)`.
const LEXICAL_TYPES: [(&str, &str, LexicalRule); 8] = [
    ("language", "token", LexicalRule::Language),
    ("NMTOKEN", "token", LexicalRule::Token),
    ("Name", "token", LexicalRule::Name),
    ("NCName", "Name", LexicalRule::NcName),
    ("ID", "NCName", LexicalRule::NcName),
    ("IDREF", "NCName", LexicalRule::NcName),
    ("ENTITY", "NCName", LexicalRule::NcName),
    ("integer", "decimal", LexicalRule::Integer),
];

/// The bounded integer types, as `(name, base, minimum, maximum)`.
const RANGES: [(&str, &str, &str, &str); 12] = [
    ("nonPositiveInteger", "integer", "", "0"),
    ("negativeInteger", "nonPositiveInteger", "", "-1"),
    ("long", "integer", "-9223372036854775808", "9223372036854775807"),
    ("int", "long", "-2147483648", "2147483647"),
    ("short", "int", "-32768", "32767"),
    ("byte", "short", "-128", "127"),
    ("nonNegativeInteger", "integer", "0", ""),
    ("positiveInteger", "nonNegativeInteger", "1", ""),
    ("unsignedLong", "nonNegativeInteger", "0", "18446744073709551615"),
    ("unsignedInt", "unsignedLong", "0", "4294967295"),
    ("unsignedShort", "unsignedInt", "0", "65535"),
    ("unsignedByte", "unsignedShort", "0", "255"),
];

pub fn model() -> &'static Model {
    static MODEL: LazyLock<Model> = LazyLock::new(build);
    &MODEL
}

fn build() -> Model {
    let any_type = Type {
        key: "anyType".to_owned(),
        is_opaque: true,
        any_attribute: Some(Wildcard::any(ProcessContents::Lax)),
        content: Content::Elements(Arc::new(ContentModel::anything(ProcessContents::Lax))),
        ..Type::default()
    };
    let mut model = Model {
        types: vec![any_type],
        elements: Vec::new(),
        named_types: HashMap::from([(Name::new(XSD_NAMESPACE, "anyType"), Model::ANY_TYPE)]),
        global_elements: IndexMap::new(),
        global_attributes: HashMap::new(),
        prefixes: HashMap::from([(XML_NAMESPACE.to_owned(), "xml".to_owned())]),
        key_names: Vec::new(),
        has_ids: false,
        origin: ModelOrigin::Xsd,
        is_unchecked: false,
    };
    add(&mut model, "anySimpleType", "anyType", |_| {});
    for (name, primitive) in PRIMITIVES {
        add(&mut model, name, "anySimpleType", |simple| *simple = SimpleType::of(primitive));
    }
    add(&mut model, "normalizedString", "string", |simple| simple.white_space = WhiteSpace::Replace);
    add(&mut model, "token", "normalizedString", |simple| simple.white_space = WhiteSpace::Collapse);
    for (name, base, lexical_rule) in LEXICAL_TYPES {
        add(&mut model, name, base, |simple| {
            simple.lexical_rule = lexical_rule;
            simple.id_role = match name {
                "ID" => Some(IdRole::Id),
                "IDREF" => Some(IdRole::Reference),
                _ => None,
            };
        });
    }
    for (name, base, least, greatest) in RANGES {
        let limit = |text: &str| (!text.is_empty()).then(|| RangeLimit::new(text.to_owned(), true));
        add(&mut model, name, base, |simple| {
            simple.facets.lower = limit(least);
            simple.facets.upper = limit(greatest);
        });
    }
    for (name, item) in [("NMTOKENS", "NMTOKEN"), ("IDREFS", "IDREF"), ("ENTITIES", "ENTITY")] {
        let mut list = SimpleType::list(Arc::new(named(&model, item).1));
        list.facets.min_length = Some(1);
        add(&mut model, name, "anySimpleType", |simple| *simple = list);
    }
    for (local, type_name) in [("lang", "token"), ("space", "NCName"), ("base", "anyURI"), ("id", "ID")] {
        let name = Name::new(XML_NAMESPACE, local);
        let simple = Arc::new(named(&model, type_name).1);
        model
            .global_attributes
            .insert(name.clone(), AttributeUse { name, simple, required: false, value_constraint: None });
    }
    model
}

fn named(model: &Model, name: &str) -> (TypeId, SimpleType) {
    let id = model.named_types[&Name::new(XSD_NAMESPACE, name)];
    (id, model.type_of(id).text().unwrap_or(SimpleType::string()).clone())
}

fn add(model: &mut Model, name: &'static str, base: &str, change: impl FnOnce(&mut SimpleType)) {
    let (base, mut simple) = named(model, base);
    change(&mut simple);
    simple.label = name;
    model.named_types.insert(Name::new(XSD_NAMESPACE, name), TypeId(model.types.len()));
    model.types.push(Type {
        key: name.to_owned(),
        base: Some((base, Derivation::Restriction)),
        is_simple: true,
        content: Content::Simple(Arc::new(simple)),
        ..Type::default()
    });
}
