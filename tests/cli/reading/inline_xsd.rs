//! Files that carry their own XSD.

use crate::harness::pack::zip;
use crate::harness::{Sandbox, on_each_engine};
use crate::parquet;

fn schema(fields: &str) -> String {
    format!(
        "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema'>
<xs:element name='Set'><xs:complexType><xs:choice minOccurs='0' maxOccurs='unbounded'>
<xs:element name='Spare_x0020_Part'><xs:complexType><xs:sequence>
<xs:element name='Part_x0020_No' type='xs:int'/>{fields}</xs:sequence></xs:complexType></xs:element>
</xs:choice></xs:complexType>
<xs:unique name='pk'><xs:selector xpath='.//Spare_x0020_Part'/><xs:field xpath='Part_x0020_No'/></xs:unique>
</xs:element></xs:schema>"
    )
}

fn part(number: &str, more: &str) -> String {
    format!("<Spare_x0020_Part><Part_x0020_No>{number}</Part_x0020_No>{more}</Spare_x0020_Part>")
}

fn two_versions(s: &Sandbox) -> [String; 2] {
    let files = [
        format!("<Set>{}{}{}</Set>", schema(""), part("10", ""), part("9", "")),
        format!("<Set>{}{}</Set>", schema("<xs:element name='Sold' type='xs:boolean'/>"), part("11", "<Sold>1</Sold>")),
    ];
    s.write("in/1.xml", &files[0]).write("in/2.xml", &files[1]);
    files
}

#[test]
fn each_file_is_typed_by_its_own_schema() {
    on_each_engine(|s| {
        two_versions(s);
        s.run("load in --inline-xsd").succeeds();
        assert_eq!(s.rows("select part_no from spare_part order by 1"), ["9", "10", "11"]);
        assert_eq!(s.rows("select part_no from spare_part where sold"), ["11"]);
        s.run("load in --force").exits(2).says("--inline-xsd; give it again");
    });
}

#[test]
fn other_commands_use_the_inline_schema() {
    let s = &Sandbox::sqlite();
    two_versions(s);
    s.run("convert in --inline-xsd --out out").succeeds();
    assert_eq!(parquet::rows(s, "out/spare_part").len(), 3);
    s.run("peek in/1.xml --inline-xsd").succeeds().says("spare_part").never_says("complexType");
    s.run("schema in --inline-xsd").succeeds().says("sold");
    s.run("init in --inline-xsd --out feed").succeeds();
    s.run("check in --feed feed/feed.toml").succeeds();
}

#[test]
fn schema_beside_a_payload_validates_it() {
    let s = &Sandbox::sqlite();
    s.write(
        "a.xml",
        format!("<Reply>{}<diffgram><Set>\n{}{}</Set></diffgram></Reply>", schema(""), part("1", ""), part("01", "")),
    );
    s.run("check a.xml --inline-xsd --payload /Reply/diffgram/Set").exits(1).says("a.xml:8:").says("\"pk\"");
}

#[test]
fn missing_or_wrong_schema_fails_only_its_file() {
    let s = &Sandbox::sqlite();
    let files = two_versions(s);
    s.write("other.xsd", schema(""));
    let including = schema("").replacen('\n', "\n<xs:include schemaLocation='other.xsd'/>", 1);
    for (schema, message) in [
        (String::new(), "holds no xs:schema"),
        (schema("<xs:element name='a' type='xs:none'/>"), "the inline XSD:5:"),
        (including, "may open no other file"),
    ] {
        s.write("bad.xml", format!("<Set>\n{schema}</Set>"));
        s.run("check bad.xml in/1.xml --inline-xsd").exits(1).says(message).says("1 valid");
    }
    s.write("both.zip", zip(&[("1.xml", &files[0]), ("2.xml", &files[1])]));
    s.run("check both.zip --inline-xsd").exits(1).says("differs from that of the first").says("--each-member");
    s.run("check both.zip --inline-xsd --each-member").succeeds();
    s.run("check in --inline-xsd --xsd other.xsd").exits(2);
}

#[test]
fn data_set_of_a_single_table_has_another_name_in_its_schema() {
    let s = Sandbox::sqlite();
    let marked = "name='NewDataSet' xmlns:m='urn:schemas-microsoft-com:xml-msdata' m:MainDataTable='Spare_x0020_Part'";
    let schema = schema("").replace("name='Set'", marked);
    s.write(
        "a.xml",
        format!("<Result>{schema}<gram><DocumentElement>{}</DocumentElement></gram></Result>", part("7", "")),
    );
    s.run("load a.xml --inline-xsd --payload /Result/gram/DocumentElement").succeeds();
    assert_eq!(s.rows("select part_no from spare_part"), ["7"]);
}

#[test]
fn misspelt_record_gives_a_warning() {
    let s = Sandbox::sqlite();
    two_versions(&s);
    for command in ["check", "load"] {
        s.run(&format!("{command} in --inline-xsd --on-error reject-record --record /Set/Spare"))
            .says("no record can be set aside");
    }
}
