//! Documents in which whatever could mislead a cut, or a fork, lies between and within the records.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

pub const XSD: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="urn:t" targetNamespace="urn:t"
  elementFormDefault="qualified">
  <xs:element name="batch"><xs:complexType>
    <xs:sequence>
      <xs:element name="group" maxOccurs="unbounded"><xs:complexType>
        <xs:sequence>
          <xs:element name="title" type="xs:string" minOccurs="0"/>
          <xs:choice minOccurs="0" maxOccurs="70">
            <xs:element name="item" type="Item"/>
            <xs:element name="memo" type="xs:string"/>
          </xs:choice>
          <xs:element name="total" type="xs:int" minOccurs="0"/>
        </xs:sequence>
        <xs:attribute name="code" type="xs:string"/>
      </xs:complexType></xs:element>
    </xs:sequence>
    <xs:attribute name="sender" type="xs:string"/>
  </xs:complexType></xs:element>
  <xs:complexType name="Item">
    <xs:sequence>
      <xs:element name="note" type="xs:string" minOccurs="0"/>
      <xs:element name="site" minOccurs="0"><xs:complexType>
        <xs:sequence><xs:element name="city" type="xs:string"/></xs:sequence>
      </xs:complexType></xs:element>
      <xs:element name="tag" type="xs:string" minOccurs="0" maxOccurs="unbounded"/>
      <xs:element name="item" type="Item" minOccurs="0" maxOccurs="unbounded"/>
    </xs:sequence>
    <xs:attribute name="amount" type="xs:decimal"/>
    <xs:attribute name="at" type="xs:dateTime"/>
  </xs:complexType>
</xs:schema>"#;

const PROLOG: &str = "<!DOCTYPE batch [<!ENTITY firm 'Tin &amp; Twine'><!ENTITY spare '<item amount=\"9\"/>'>]>\n";

const TEXTS: [&str; 8] = [
    "",
    "plain",
    "Köln 😀",
    "two\r\nlines",
    "&firm;",
    "&#x20AC; &lt;item",
    "<![CDATA[</item>\n  <item amount='1'>]]>",
    "<![CDATA[</group>]]>",
];

const GAPS: [&str; 10] = [
    "",
    "\n  ",
    "\n  ",
    "\n  ",
    "\r\n\t",
    "&#32;",
    "<!-- a remark -->",
    "<!-- \n  <item amount='2'/> -->",
    "<!-- </group> -->",
    "<?mark <item ?>",
];

/// Each sets a record aside, gives a warning or needs repair.
const FLAWS: [&str; 6] = [
    "<item amount='much'/>",
    "<item at='2026-01-01T00:00:00.1234567Z'/>",
    "<item><tag>late</tag><note>early</note></item>",
    "<item colour='red'><weight>1</weight></item>",
    "<item><site><city>Ayr</city></site><item amount='1,5'/></item>",
    "<item amount='3'><note>a</note><note>b</note></item>",
];

/// Each fails a file, unless a flag lets it through.
const FAULTS: [&str; 10] = [
    "stray",
    "\u{FEFF}",
    "<item><note>R&D</note></item>",
    "<item><note>\u{1}</note></item>",
    "<item><note></tag></item>",
    "<q:item/>",
    "<total>1</total>",
    "<title>late</title>",
    "<other/>",
    "<!-- never closed",
];

/// The last `misleading` of the choices are rare, or hardly a piece would be cut well.
fn mostly_plain(choices: &[&'static str], misleading: usize) -> BoxedStrategy<&'static str> {
    let (plain, misleading) = choices.split_at(choices.len() - misleading);
    prop_oneof![30 => select(plain.to_vec()), 1 => select(misleading.to_vec())].boxed()
}

fn item() -> impl Strategy<Value = String> {
    let text = || mostly_plain(&TEXTS, 2);
    let attributes =
        select(vec![" amount='1.50'", " amount='-7'", " at='2026-03-01T10:00:00Z'\n", " xmlns='urn:t'", ""]);
    let note = proptest::option::of(text().prop_map(|text| format!("<note>{text}</note>")));
    let site = select(vec!["", "<site><city>Ayr</city></site>", "<p:site><p:city>Oban</p:city></p:site>"]);
    let tags = vec(text().prop_map(|text| format!("<tag>{text}</tag>")), 0..3);
    let head = (attributes, note, site, tags).prop_map(|(attributes, note, site, tags)| {
        format!("<item{attributes}>{}{site}{}", note.unwrap_or_default(), tags.concat())
    });
    let head = head.boxed();
    let flat = head.clone().prop_map(|head| head + "</item>").boxed();
    let nested = flat.clone().prop_recursive(2, 6, 2, move |inner| {
        let children = vec((mostly_plain(&GAPS, 3), inner).prop_map(|(gap, item)| format!("{gap}{item}")), 0..3);
        (head.clone(), children).prop_map(|(head, children)| format!("{head}{}</item >", children.concat()))
    });
    prop_oneof![15 => flat, 1 => nested]
}

fn group() -> impl Strategy<Value = String> {
    let child = prop_oneof![
        24 => item(),
        4 => select(vec!["<memo>a</memo>", "<memo/>", "&spare;", "<p:item amount='4'/>"]).prop_map(str::to_owned),
        2 => select(FLAWS.to_vec()).prop_map(str::to_owned),
    ];
    let children = vec((mostly_plain(&GAPS, 3), child).prop_map(|(gap, child)| format!("{gap}{child}")), 0..60);
    (children, select(vec!["", "<total>5</total>"]))
        .prop_map(|(children, total)| format!("<group code='g'><title>T</title>{}{total}\n</group>", children.concat()))
}

/// One in four has a fault.
pub fn document() -> impl Strategy<Value = String> {
    let fault = proptest::option::weighted(0.25, (select(FAULTS.to_vec()), any::<prop::sample::Index>()));
    (vec(group(), 1..4), fault).prop_map(|(groups, fault)| {
        let mut content = groups.join("\n");
        let places: Vec<usize> = content.match_indices("<item").map(|(index, _)| index).chain([0]).collect();
        if let Some((fault, place)) = fault {
            content.insert_str(*place.get(&places), fault);
        }
        format!("{PROLOG}<batch xmlns='urn:t' xmlns:p='urn:t' sender='s'>{content}</batch>")
    })
}

/// [`XSD`] with a key over the whole file, one within each group, a keyref, and a key whose field is a record.
pub fn xsd_with_constraints() -> String {
    let constraint = |kind: &str, head: &str, selector: &str, field: &str| {
        format!(
            "<xs:{kind} {head} xmlns:t='urn:t'><xs:selector xpath='{selector}'/><xs:field xpath='{field}'/></xs:{kind}>"
        )
    };
    let of_batch = constraint("unique", "name='amounts'", ".//t:item", "@amount")
        + &constraint("keyref", "name='links' refer='amounts'", ".//t:item", "@link")
        + &constraint("unique", "name='totals'", "t:group", "t:total");
    let of_group = constraint("unique", "name='notes'", "t:item", "t:note");
    XSD.replacen("</xs:complexType></xs:element>", &format!("</xs:complexType>{of_group}</xs:element>"), 1)
        .replace("</xs:element>\n  <xs:complexType name", &format!("{of_batch}</xs:element><xs:complexType name"))
        .replace(
            "<xs:attribute name=\"at\"",
            "<xs:attribute name='link' type='xs:int'/><xs:attribute name='id' type='xs:ID'/><xs:attribute name=\"at\"",
        )
}

/// Most keys are distinct, and most references are good.
pub fn keyed_document() -> impl Strategy<Value = String> {
    let flaw = || proptest::option::weighted(0.02, 0..150_usize);
    vec(vec([flaw(), flaw(), flaw(), flaw()], 20..60), 1..4).prop_map(|groups| {
        let mut number = 0;
        let mut item = |&[amount, link, id, note]: &[Option<usize>; 4]| {
            number += 1;
            let [amount, id, note] = [amount, id, note].map(|flaw| flaw.unwrap_or(number));
            let link = link.map_or(number.max(2) - 1, |far| far * 2);
            format!("\n  <item amount='{amount}.0' link='{link}' id='i{id}'><note>{note}</note></item>")
        };
        let group = |(total, items): (usize, &Vec<_>)| {
            format!("<group>{}<total>{total}</total></group>", items.iter().map(&mut item).collect::<String>())
        };
        format!("<batch xmlns='urn:t'>{}</batch>", groups.iter().enumerate().map(group).collect::<String>())
    })
}
