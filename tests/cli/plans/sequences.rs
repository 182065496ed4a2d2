//! Random sequences of files leave the tables as [`super::model`] says, loaded one by one or all at once.
//!
//! Each test loads several tables from the same elements, so that one run of the program tries several modes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::model::{Children, Deletion, File, LOOKBACK, Line, Mode, Order, Rules, Table, cities};
use super::sorted;
use crate::harness::{Engine, Sandbox, for_seeded_cases, on_each_engine};

const KEYED: Option<Children> = Some(Children::Keyed);
const POSITIONAL: Option<Children> = Some(Children::Positional);
const SOFT: Option<Deletion> = Some(Deletion::Soft);
const HARD: Option<Deletion> = Some(Deletion::Hard);
const FLAGS: &str = "--feed feed.toml --allow-mass-delete";

const XSD: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
<xs:element name="orders"><xs:complexType><xs:sequence>
  <xs:element name="order" minOccurs="0" maxOccurs="unbounded"><xs:complexType><xs:sequence>
    <xs:element name="city" type="xs:string" minOccurs="0"/>
    <xs:element name="line" minOccurs="0" maxOccurs="unbounded"><xs:complexType>
      <xs:sequence><xs:element name="tag" type="xs:int" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
      <xs:attribute name="number" type="xs:int"/><xs:attribute name="amount" type="xs:int"/>
    </xs:complexType></xs:element>
  </xs:sequence><xs:attribute name="code"/><xs:attribute name="tick" type="xs:int"/></xs:complexType></xs:element>
</xs:sequence><xs:attribute name="vendor"/></xs:complexType></xs:element>
</xs:schema>"#;

#[test]
fn appends_agree_with_the_model() {
    let append = Rules::default();
    check(&[
        Rules { children: POSITIONAL, ..append },
        Rules { watermark: true, ..append },
        Rules { watermark: true, scope: true, ..append },
    ]);
}

#[test]
fn replacements_agree_with_the_model() {
    let replace = Rules { mode: Mode::Replace, ..Rules::default() };
    check(&[replace, Rules { scope: true, children: KEYED, ..replace }]);
}

#[test]
fn upserts_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, ..Rules::default() };
    check(&[
        Rules { history: true, children: POSITIONAL, ..upsert },
        Rules { version: true, children: KEYED, ..upsert },
        Rules { watermark: true, ..upsert },
    ]);
}

#[test]
fn snapshots_agree_with_the_model() {
    let snapshot = Rules { mode: Mode::Upsert, scope: true, ..Rules::default() };
    check(&[
        Rules { delete_missing: SOFT, history: true, children: KEYED, ..snapshot },
        Rules { delete_missing: HARD, history: true, children: POSITIONAL, ..snapshot },
        Rules { delete_missing: HARD, scope: false, ..snapshot },
        Rules { delete_missing: SOFT, watermark: true, ..snapshot },
    ]);
}

/// In a feed of its own, since one late row stops the deletions of the whole load.
#[test]
fn late_snapshots_agree_with_the_model() {
    check(&[Rules { mode: Mode::Upsert, scope: true, version: true, delete_missing: SOFT, ..Rules::default() }]);
}

#[test]
fn merges_in_parts_and_chunks_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, ..Rules::default() };
    let tables = [
        Rules { delete_missing: SOFT, scope: true, history: true, children: KEYED, ..upsert },
        Rules { watermark: true, ..Rules::default() },
        Rules { mode: Mode::Replace, children: POSITIONAL, ..upsert },
    ];
    check_with(&tables, "partitions = 2\nchunk_rows = 2\n");
}

fn check(tables: &[Rules]) {
    check_with(tables, "");
}

/// Each top table gets the further `keys`.
fn check_with(tables: &[Rules], keys: &str) {
    on_each_engine(|outer| {
        let (cases, length) = if outer.engine == Engine::Sqlite { (3, 4..7) } else { (1, 3..4) };
        for_seeded_cases(cases, (vec(file(), length), any::<bool>()), |(files, has_xsd)| {
            let [singly, together] = [(); 2].map(|()| Sandbox::new(outer.engine));
            for s in [&singly, &together] {
                s.write("orders.xsd", XSD).write("feed.toml", feed(tables, has_xsd, keys));
                for (index, file) in files.iter().enumerate() {
                    s.write(&format!("in/{index}.xml"), xml(file, index));
                }
            }
            for index in 0..files.len() {
                singly.run(&format!("load in/{index}.xml {FLAGS}")).succeeds();
                compare(&singly, tables, &files[..=index]);
            }
            together.run(&format!("load in {FLAGS}")).succeeds();
            compare(&together, tables, &files);
        });
    });
}

/// Few values, so that they meet often, and among them those that a lax comparison would take for equal.
fn file() -> impl Strategy<Value = File> {
    let line = (1..4_u8, 0..2_u8, vec(0..2_u8, 0..3)).prop_map(|(number, amount, tags)| Line { number, amount, tags });
    let city = select(&[None, Some(""), Some("Ely"), Some("ely")][..]);
    let order = (select(&["a", "A", "a ", "b"][..]), 8..12, city, vec(line, 0..4))
        .prop_map(|(code, tick, city, lines)| Order { code, tick, city, lines });
    (select(&["v", "v", "V"][..]), vec(order, 0..7)).prop_map(|(vendor, orders)| File { vendor, orders })
}

/// The comment keeps a file from being skipped as a repeat.
fn xml(file: &File, index: usize) -> String {
    let mut xml = format!("<!-- {index} --><orders vendor='{}'>\n", file.vendor);
    for Order { code, tick, city, lines } in &file.orders {
        xml += &format!("<order code='{code}' tick='{tick}'>");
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

fn feed(tables: &[Rules], has_xsd: bool, further: &str) -> String {
    let mut feed = String::from(if has_xsd { "xsd = 'orders.xsd'\n" } else { "" });
    feed += "[tables.city]\nfrom = '/orders/order/city'\nmode = 'dimension'\ncolumns = { name = '.' }\n";
    for (index, rules) in tables.iter().enumerate() {
        let watermark = format!("watermark = 'tick'\nlookback = {LOOKBACK}\n");
        let keys = [
            (rules.mode == Mode::Replace, "mode = 'replace'\n"),
            (rules.mode == Mode::Upsert, "mode = 'upsert'\nkey = ['vendor', 'code']\n"),
            (rules.scope, "scope = 'vendor'\n"),
            (rules.watermark, &watermark),
            (rules.version, "version = 'tick'\n"),
            (rules.history, "history = true\n"),
            (rules.delete_missing == SOFT, "delete_missing = 'soft'\n"),
            (rules.delete_missing == HARD, "delete_missing = 'hard'\n"),
        ];
        feed += &format!("[tables.order{index}]\nfrom = '/orders/order'\n{further}");
        feed.extend(keys.into_iter().filter_map(|(applies, key)| applies.then_some(key)));
        feed += "columns.vendor = '../@vendor'
            columns.code = '@code'
            columns.tick = { path = '@tick', type = 'integer' }
            columns.city_id = { ref = 'city', at = 'city' }\n";
        if rules.children.is_some() {
            let key = if rules.children == KEYED { "key = 'number'" } else { "" };
            feed += &format!(
                "[tables.line{index}]
                from = '/orders/order/line'
                parent = 'order{index}'
                columns = {{ number = '@number', amount = '@amount' }}
                {key}
                [tables.tag{index}]
                from = '/orders/order/line/tag'
                parent = 'line{index}'
                columns = {{ tag = '.' }}\n"
            );
        }
    }
    feed
}

/// Children are joined outwards, so that an orphan shows as a row of NULLs.
fn compare(s: &Sandbox, tables: &[Rules], files: &[File]) {
    assert_eq!(sorted(s, "select name from city"), cities(files));
    for (index, &rules) in tables.iter().enumerate() {
        let model = Table::after(rules, files);
        let expect = |columns: &str, from: &str, mut rows: Vec<String>| {
            let query = format!(
                "select o.vendor, o.code, o.tick, c.name, {columns} from {from} left join city c on c._id = o.city_id"
            );
            rows.sort();
            assert_eq!(sorted(s, &query), rows, "after {} files, with {rules:?}\n{query}", files.len());
        };
        let is_deleted = if rules.delete_missing == SOFT { "o._deleted_at is not null" } else { "0" };
        expect(&format!("o._load_id, {is_deleted}"), &format!("order{index} o"), model.orders());
        if rules.history {
            expect("o._load_id, o._valid_to is null", &format!("order{index}_history o"), model.history());
        }
        if rules.children.is_some() {
            let place = if rules.children == KEYED { "l.number" } else { "l._pos" };
            let orders = format!("left join order{index} o on o._id = l._parent_id");
            expect(&format!("{place}, l.number, l.amount"), &format!("line{index} l {orders}"), model.lines());
            let tags = format!("tag{index} t left join line{index} l on l._id = t._parent_id {orders}");
            expect(&format!("{place}, t._pos, t.tag"), &tags, model.tags());
        }
    }
}
