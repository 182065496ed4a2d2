//! Column types, and that a value arrives exactly or is reported.

mod times;

use crate::harness::xsd::{items, list, list_of};
use crate::harness::{Engine, Outcome, Sandbox, on_each_engine};

/// Loads one item per value, into the column `v` of the type `kind`.
fn load(s: &Sandbox, kind: &str, values: &[&str]) -> Outcome {
    let elements: Vec<String> = values.iter().map(|value| format!("<v>{value}</v>")).collect();
    s.write("a.xsd", list_of(&[("v", kind)]));
    s.write("a.xml", items(&elements.iter().map(String::as_str).collect::<Vec<_>>()));
    s.run("load a.xml --xsd a.xsd --json")
}

fn stored(s: &Sandbox) -> Vec<String> {
    s.rows("select v from item order by _id")
}

#[test]
fn columns_take_their_types_and_sizes_from_the_xsd() {
    let types = [
        ("string maxLength=7", ["varchar(7)", "character varying(7)", "varchar(7)"]),
        ("string length=2", ["varchar(2)", "character varying(2)", "varchar(2)"]),
        ("string maxLength=99999", ["varchar(99999)", "character varying(99999)", "longtext"]),
        ("string", ["text", "text", "longtext"]),
        ("duration", ["text", "text", "longtext"]),
        ("int", ["integer", "integer", "int"]),
        ("integer minInclusive=0 maxInclusive=99", ["integer", "integer", "int"]),
        ("unsignedInt", ["bigint", "bigint", "bigint"]),
        ("integer", ["", "numeric", "decimal(65,0)"]),
        ("decimal totalDigits=5 fractionDigits=2", ["", "numeric(7,2)", "decimal(7,2)"]),
        ("decimal", ["", "numeric", "decimal(65,30)"]),
        ("float", ["double precision", "double precision", "double"]),
        ("boolean", ["boolean", "boolean", "tinyint(1)"]),
        ("date", ["date", "date", "date"]),
        ("dateTime", ["timestamp", "timestamp with time zone", "datetime(6)"]),
    ];
    on_each_engine(|s| {
        let names: Vec<String> = (0..types.len()).map(|n| format!("c{n}")).collect();
        let fields: Vec<_> = names.iter().zip(types).map(|(name, (kind, _))| (name.as_str(), kind)).collect();
        s.write("a.xsd", list_of(&fields)).write("a.xml", items(&[""])).run("load a.xml --xsd a.xsd").succeeds();
        for table in ["stg_item", "item"] {
            let declared = s.declared(table).into_iter().filter(|(name, _)| names.contains(name));
            let declared: Vec<String> = declared.map(|(_, declared)| declared).collect();
            assert_eq!(declared, types.map(|(_, spellings)| spellings[s.engine as usize]));
        }
    });
}

#[test]
fn text_arrives_as_written() {
    on_each_engine(|s| {
        let written =
            [" a  b ", r"\N \t \", "'); drop table item; --", "&lt;<![CDATA[&amp;<]]><!-- c -->&#13;&#9;", "😀 ß"];
        load(s, "string", &written).succeeds();
        assert_eq!(stored(s), [" a  b ", r"\N \t \", "'); drop table item; --", "<&amp;<\r\t", "😀 ß"]);
    });
}

#[test]
fn decimals_keep_every_digit() {
    on_each_engine(|s| {
        let long = "98765432109876543210987654321.000000000000000000001";
        load(s, "decimal", &[long, " +00.50 ", "-0.0", ".1", "9007199254740993"]).succeeds();
        assert_eq!(stored(s), [long, "0.5", "0", "0.1", "9007199254740993"]);
        if s.engine == Engine::Sqlite {
            assert_eq!(
                s.rows("select typeof(v) from item order by _id"),
                ["text", "real", "integer", "real", "integer"]
            );
        }
    });
}

#[test]
fn all_total_digits_may_stand_before_the_point() {
    on_each_engine(|s| {
        load(s, "decimal totalDigits=5 fractionDigits=2", &["99999", "-999.99"]).succeeds();
        assert_eq!(stored(s), ["99999", "-999.99"]);
    });
}

#[test]
fn integers_arrive_at_the_ends_of_their_ranges() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("i", "int"), ("l", "long"), ("u", "unsignedLong")]));
        let least = "<i>-2147483648</i><l>-9223372036854775808</l><u>0</u>";
        let most = "<i>2147483647</i><l>9223372036854775807</l><u>18446744073709551615</u>";
        s.write("a.xml", items(&[least, most])).run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(
            s.rows("select i, l, u from item order by _id"),
            ["-2147483648|-9223372036854775808|0", "2147483647|9223372036854775807|18446744073709551615"]
        );
    });
}

#[test]
fn doubles_arrive_to_the_last_bit() {
    on_each_engine(|s| {
        let written = ["0.1", "1.7976931348623157E308", "2.2250738585072014e-308", "-0.30000000000000004"];
        load(s, "double", &written).succeeds();
        assert_eq!(stored(s), written.map(|text| text.parse::<f64>().unwrap().to_string()));
    });
}

#[test]
fn infinity_and_nan_load_where_the_engine_holds_them() {
    on_each_engine(|s| {
        let run = load(s, "double", &["-INF", "NaN"]);
        match s.engine {
            Engine::Postgres => {
                run.succeeds();
                assert_eq!(stored(s), ["-inf", "NaN"]);
            }
            Engine::Sqlite => _ = run.exits(1).finds(&["2 /list/item/v fit"]).says("SQLite"),
            Engine::Mysql => _ = run.exits(1).finds(&["1 /list/item/v fit", "2 /list/item/v fit"]).says("MySQL"),
        }
        s.run("check a.xml --xsd a.xsd").succeeds();
    });
}

#[test]
fn number_past_the_digits_of_mysql_is_refused_there_and_never_rounded() {
    on_each_engine(|s| {
        let (large, fine) = ("7".repeat(66), format!("0.{}", "7".repeat(31)));
        let run = load(s, "decimal", &[&large, &fine]);
        if s.engine == Engine::Mysql {
            run.exits(1).finds(&["1 /list/item/v fit", "2 /list/item/v fit"]);
        } else {
            run.succeeds();
            assert_eq!(stored(s), [large, fine]);
        }
    });
}

#[test]
fn instants_are_stored_in_utc_to_the_microsecond() {
    on_each_engine(|s| {
        let written = [
            "2026-01-01T00:30:00+01:00",
            "1969-12-31T23:59:59.25",
            "2026-02-28T24:00:00Z",
            "9999-12-31T23:59:59.999999Z",
        ];
        load(s, "dateTime", &written).succeeds().never_says("warning:");
        assert_eq!(
            stored(s),
            ["2025-12-31 23:30:00", "1969-12-31 23:59:59.250000", "2026-03-01 00:00:00", "9999-12-31 23:59:59.999999"]
        );
    });
}

#[test]
fn digits_past_the_microsecond_are_dropped_with_a_counted_warning() {
    on_each_engine(|s| {
        let run = load(s, "dateTime", &["2026-01-01T00:00:00.1234569Z", "2026-01-01T00:00:00.9999999Z"]);
        run.succeeds().says("microsecond").says("2 times");
        assert_eq!(stored(s), ["2026-01-01 00:00:00.123456", "2026-01-01 00:00:00.999999"]);
    });
}

#[test]
fn date_keeps_its_day_and_drops_its_zone() {
    on_each_engine(|s| {
        load(s, "date", &["2024-02-29+14:00", "0001-01-01", "9999-12-31-12:00"]).succeeds();
        assert_eq!(stored(s), ["2024-02-29", "0001-01-01", "9999-12-31"]);
    });
}

#[test]
fn valid_date_that_no_column_holds_is_a_problem() {
    on_each_engine(|s| {
        load(s, "date", &["12026-01-01"]).exits(1).finds(&["1 /list/item/v fit"]).says("12026-01-01");
    });
}

#[test]
fn lengths_count_characters() {
    on_each_engine(|s| {
        load(s, "string maxLength=3", &["😀😀😀", "語語語"]).succeeds();
        let run = load(s, "string maxLength=3", &["abc", "abcd", "abc "]);
        run.exits(1).finds(&["2 /list/item/v maxLength", "3 /list/item/v maxLength"]);
        run.says(r#"a.xml:2:7: /list/item/v: "abcd" has 4 characters; the XSD allows 3"#);
        assert_eq!(stored(s), ["😀😀😀", "語語語"]);
    });
}

#[test]
fn length_is_checked_where_the_column_had_to_become_text() {
    on_each_engine(|s| {
        let longest = "é".repeat(70_000);
        load(s, "string maxLength=70000", &[&longest]).succeeds();
        load(s, "string maxLength=70000", &[&format!("{longest}e")]).exits(1).says("70001");
        assert!(stored(s) == [longest]);
    });
}

#[test]
fn absent_and_nil_are_null_while_empty_is_empty_or_the_default() {
    on_each_engine(|s| {
        let content = r#"<xs:sequence><xs:element name="v" type="xs:string" minOccurs="0" nillable="true"/>
            <xs:element name="d" type="xs:boolean" minOccurs="0" default="true"/></xs:sequence>
            <xs:attribute name="unit" type="xs:string" default="kg"/>"#;
        s.write("a.xsd", list(content)).write("a.xml", items(&["", r#"<v xsi:nil="true"/><d>0</d>"#, "<v/><d/>"]));
        s.run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(s.rows("select v, d, unit from item order by _id"), ["NULL|NULL|kg", "NULL|0|kg", "|1|kg"]);
    });
}

#[test]
fn white_space_follows_the_facet_of_the_type() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("p", "string"), ("r", "normalizedString"), ("c", "token")]));
        s.write("a.xml", items(&["<p> a\n b </p><r> a\n b </r><c> a\n b\u{a0} </c>"]));
        s.run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(s.rows("select p, r, c from item"), [" a\n b | a  b |a b\u{a0}"]);
    });
}
