//! The files, the feed and the user's tables for one of [`super::sequences`].

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::generated_id;
use super::model::{Children, Deletion, File, LOOKBACK, Line, Mode, Order, Rules};
use crate::harness::{Engine, Sandbox};

const XSD: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
<xs:element name="orders"><xs:complexType><xs:sequence>
  <xs:element name="order" minOccurs="0" maxOccurs="unbounded"><xs:complexType><xs:sequence>
    <xs:element name="city" type="xs:string" minOccurs="0"/>
    <xs:element name="line" minOccurs="0" maxOccurs="unbounded"><xs:complexType>
      <xs:sequence><xs:element name="tag" type="xs:int" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
      <xs:attribute name="number" type="xs:int"/><xs:attribute name="amount" type="xs:int"/>
    </xs:complexType></xs:element>
  </xs:sequence><xs:attribute name="code"/><xs:attribute name="tick" type="xs:int"/>
  <xs:attribute name="stamp"/><xs:attribute name="unit"/></xs:complexType></xs:element>
</xs:sequence><xs:attribute name="vendor"/></xs:complexType></xs:element>
</xs:schema>"#;

/// The type of the column that serves as version and as watermark.
#[derive(Debug, Clone, Copy)]
enum Stamp {
    Integer,
    Decimal,
    Timestamp,
}

impl Stamp {
    /// Texts that do not sort as their values do.
    fn spell(self, tick: i32) -> String {
        match self {
            Self::Integer => tick.to_string(),
            Self::Decimal => format!("{tick}.000000025"),
            Self::Timestamp if tick % 2 == 0 => format!("2020-01-{tick:02}T12:00:00Z"),
            Self::Timestamp => format!("2020-01-{:02}T23:00:00-13:00", tick - 1),
        }
    }
}

/// What must make no difference to the tables.
#[derive(Debug, Clone)]
pub struct Variant {
    has_xsd: bool,
    stamp: Stamp,
    staging: &'static str,
    pub shortcuts_off: Vec<&'static str>,
}

pub fn variant() -> impl Strategy<Value = Variant> {
    let stamp = select(&[Stamp::Integer, Stamp::Decimal, Stamp::Timestamp][..]);
    let shortcuts = subsequence(vec!["direct", "unchanged", "duplicates", "groups"], 0..=2);
    (any::<bool>(), stamp, select(&["all", "mapped"][..]), shortcuts)
        .prop_map(|(has_xsd, stamp, staging, shortcuts_off)| Variant { has_xsd, stamp, staging, shortcuts_off })
}

/// Few values, so that they meet often, and among them those that a lax comparison would take for equal.
pub fn file(share_of_rejects: f64, further_tags: usize) -> impl Strategy<Value = File> {
    let line = (1..4_u8, 0..2_u8, vec(0..2_u8, 0..3)).prop_map(|(number, amount, tags)| Line { number, amount, tags });
    let city = select(&[None, Some(""), Some("Ely"), Some("ely")][..]);
    let is_rejected = prop::bool::weighted(share_of_rejects);
    let order = (select(&["a", "A", "a ", "b"][..]), 8..12, city, is_rejected, vec(line, 0..4))
        .prop_map(|(code, tick, city, is_rejected, lines)| Order { code, tick, city, is_rejected, lines });
    (select(&["v", "v", "V"][..]), vec(order, 0..7)).prop_map(move |(vendor, mut orders)| {
        let lines = vec![Line { number: 1, amount: 0, tags: vec![0; further_tags] }];
        orders.extend((further_tags > 0).then_some(Order {
            code: "z",
            tick: 11,
            city: None,
            is_rejected: false,
            lines,
        }));
        File { vendor, orders }
    })
}

impl Variant {
    /// Writes `feed.toml` and `0.xml`, `1.xml` and so on. Each top table gets the `further` keys.
    pub fn set_up(&self, s: &Sandbox, tables: &[Rules], further: &str, files: &[File]) {
        s.sql("create table unit (id integer primary key, code varchar(5))");
        let mut feed = format!("staging = '{}'\n", self.staging);
        feed.extend(self.has_xsd.then_some("xsd = 'orders.xsd'\n"));
        feed.extend(
            files.iter().any(File::has_rejects).then_some("on_error = 'reject-record'\nrecord = '/orders/order'\n"),
        );
        feed += "[tables.city]\nfrom = '/orders/order/city'\nmode = 'dimension'\ncolumns = { name = '.' }\n";
        for (index, rules) in tables.iter().enumerate() {
            feed += &format!("[tables.order{index}]\nfrom = '/orders/order'\n{further}{}", self.order_keys(rules));
            feed.extend(rules.children.map(|children| child_tables(index, children, rules.is_users)));
            if rules.is_users {
                self.create_tables(s, index);
            }
        }
        s.write("orders.xsd", XSD).write("feed.toml", feed);
        for (index, file) in files.iter().enumerate() {
            s.write(&format!("{index}.xml"), self.xml(file, index));
        }
    }

    fn order_keys(&self, rules: &Rules) -> String {
        let (stamp, lookback) = match self.stamp {
            Stamp::Integer => ("integer", LOOKBACK.to_string()),
            Stamp::Decimal => ("decimal", LOOKBACK.to_string()),
            Stamp::Timestamp => ("timestamp", format!("'{LOOKBACK}d'")),
        };
        let watermark = format!("watermark = 'stamp'\nlookback = {lookback}\n");
        let stamp = format!("columns.stamp = {{ path = '@stamp', type = '{stamp}' }}\n");
        let keys = [
            (rules.mode == Mode::Replace, "mode = 'replace'\n"),
            (rules.mode == Mode::Upsert, "mode = 'upsert'\nkey = ['vendor', 'code']\n"),
            (rules.scope, "scope = 'vendor'\n"),
            (rules.watermark, &watermark),
            (rules.version, "version = 'stamp'\n"),
            (rules.history, "history = true\n"),
            (rules.delete_missing == Some(Deletion::Soft), "delete_missing = 'soft'\n"),
            (rules.delete_missing == Some(Deletion::Hard), "delete_missing = 'hard'\n"),
            (true, &stamp),
        ];
        keys.into_iter().filter_map(|(applies, key)| applies.then_some(key)).collect::<String>()
            + "columns.vendor = '../@vendor'
               columns.code = '@code'
               columns.tick = { path = '@tick', type = 'integer' }
               columns.unit_id = { lookup = 'unit', match = { code = '@unit' }, value = 'id' }
               columns.city_id = { ref = 'city', at = 'city' }\n"
    }

    fn create_tables(&self, s: &Sandbox, index: usize) {
        let id = generated_id(s);
        let instant = if s.engine == Engine::Mysql { "datetime(6)" } else { "timestamp" };
        let stamp = match self.stamp {
            Stamp::Integer => "integer",
            Stamp::Decimal => "decimal(20,9)",
            Stamp::Timestamp => instant,
        };
        s.script(&format!(
            "create table order{index} (id {id}, vendor varchar(5), code varchar(5), tick integer, stamp {stamp},
                unit_id integer, city_id bigint, _deleted_at {instant});
            create table line{index} (id {id}, order_id integer references order{index} (id), number integer,
                amount integer);
            create table tag{index} (id {id}, line_id integer references line{index} (id), tag integer);\n"
        ));
    }

    /// The comment keeps a file from being skipped as a repeat.
    fn xml(&self, file: &File, index: usize) -> String {
        let mut xml = format!("<!-- {index} --><orders vendor='{}'>\n", file.vendor);
        for Order { code, tick, city, is_rejected, lines } in &file.orders {
            let unit = if *is_rejected { " unit='kg'" } else { "" };
            xml += &format!("<order code='{code}' tick='{tick}' stamp='{}'{unit}>", self.stamp.spell(*tick));
            xml.extend(city.map(|city| format!("<city>{city}</city>")));
            for Line { number, amount, tags } in lines {
                xml += &format!("<line number='{number}' amount='{amount}'>");
                xml.extend(tags.iter().map(|tag| format!("<tag>{tag}</tag>")));
                xml += "</line>";
            }
            xml += "</order>\n";
        }
        xml + "</orders>"
    }
}

fn child_tables(index: usize, children: Children, are_users: bool) -> String {
    let key = if children == Children::Keyed { "key = 'number'" } else { "" };
    let link = |parent: &str| match are_users {
        true => format!("columns.{parent}_id = {{ ref = '{parent}{index}', at = '..' }}"),
        false => String::new(),
    };
    format!(
        "[tables.line{index}]
        from = '/orders/order/line'
        parent = 'order{index}'
        columns.number = '@number'
        columns.amount = '@amount'
        {}
        {key}
        [tables.tag{index}]
        from = '/orders/order/line/tag'
        parent = 'line{index}'
        columns.tag = '.'
        {}\n",
        link("order"),
        link("line")
    )
}
