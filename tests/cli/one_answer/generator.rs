//! Random feeds that mix the keys of a table, and random files for them with all kinds of faults.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::Sandbox;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Size {
    FewKeys,
    /// Mostly, the rows as they are delivered are the merged state.
    ManyKeys,
    /// The first file has over 20,000 items.
    Large,
}

#[derive(Debug, Clone)]
pub struct Case {
    feed: Feed,
    files: Vec<File>,
    size: Size,
}

#[derive(Debug, Clone)]
struct Feed {
    /// The keys of the table `item`.
    item_keys: Vec<&'static str>,
    part_key: bool,
    rejected_record: Option<&'static str>,
    has_lineage: bool,
    allows_mass_delete: bool,
}

#[derive(Debug, Clone)]
struct File {
    vendor: &'static str,
    edition: u8,
    items: Vec<Item>,
    /// It has the content of the file with this index instead, if that comes before it.
    copy_of: Option<usize>,
}

#[derive(Debug, Clone)]
struct Item {
    code: u32,
    day: u8,
    is_delete: bool,
    city: Option<&'static str>,
    /// Its code and its name.
    maker: Option<(u32, &'static str)>,
    /// The number and the tags of each.
    parts: Vec<(u32, Vec<u8>)>,
    fault: Option<Fault>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    NoCode,
    LongCode,
    NoDay,
    FutureDay,
    BadPrice,
    BadPart,
    FailedRequirement,
    /// Only a warning.
    Nanoseconds,
}

const FAULTS: [Fault; 8] = [
    Fault::NoCode,
    Fault::LongCode,
    Fault::NoDay,
    Fault::FutureDay,
    Fault::BadPrice,
    Fault::BadPart,
    Fault::FailedRequirement,
    Fault::Nanoseconds,
];

pub fn case(size: Size) -> impl Strategy<Value = Case> {
    (feed(), vec(file(size), 1..5)).prop_map(move |(feed, files)| Case { feed, files, size })
}

fn feed() -> impl Strategy<Value = Feed> {
    let one_of = |keys: &'static [&'static str]| select(keys);
    let upsert = vec![
        one_of(&["mode = 'upsert'\nkey = ['vendor', 'code']"]),
        one_of(&["", "version = 'day'", "version = 'edition'"]),
        one_of(&[
            "",
            "",
            "delete_missing = 'hard'",
            "delete_missing = 'hard'\nscope = 'vendor'",
            "delete_missing = 'soft'\nscope = 'vendor'",
            "watermark = 'day'\nscope = 'vendor'",
        ]),
        one_of(&[
            "",
            "deletes = { from = '/list/gone', key = { vendor = '../@vendor', code = '@code' } }",
            "deletes = { from = '/list/gone', key = { vendor = '../@vendor', code = '@code' }, soft = true }",
        ]),
        one_of(&["", "", "", "history = true", "ignore_changes = 'price'", "chunk_rows = 2"]),
    ];
    let other = vec![one_of(&[
        "",
        "watermark = 'day'",
        "watermark = 'day'\nscope = 'vendor'\nstart = '2020-01-03'",
        "mode = 'replace'",
        "mode = 'replace'\nscope = 'vendor'",
    ])];
    let record = option::weighted(0.6, select(&["/list/item", "/list/item", "/list/item/part"][..]));
    (prop_oneof![3 => upsert, 1 => other], any::<bool>(), record, weighted(0.3), weighted(0.7)).prop_map(
        |(item_keys, part_key, rejected_record, has_lineage, allows_mass_delete)| Feed {
            item_keys,
            part_key,
            rejected_record,
            has_lineage,
            allows_mass_delete,
        },
    )
}

fn file(size: Size) -> impl Strategy<Value = File> {
    let codes = if size == Size::ManyKeys { 0..400_u32 } else { 0..4 };
    let city = select(&[None, Some(""), Some("Ely"), Some("ely")][..]);
    let names: &[&str] = if size == Size::ManyKeys { &["Ash"] } else { &["Ash", "Ash", "Oak"] };
    let maker = option::of((0..3_u32, select(names)));
    let parts = vec((codes.clone(), vec(0..2_u8, 0..3)), 0..3);
    let fault = option::weighted(0.1, select(&FAULTS[..]));
    let item = (codes, 1..6_u8, weighted(0.15), city, maker, parts, fault).prop_map(
        |(code, day, is_delete, city, maker, parts, fault)| Item { code, day, is_delete, city, maker, parts, fault },
    );
    let vendors: &[&str] = if size == Size::ManyKeys { &["a", "b", "c", "d", "e", "f"] } else { &["a", "a", "b"] };
    (select(vendors), 1..4_u8, vec(item, 0..7), option::weighted(0.15, 0..3_usize))
        .prop_map(|(vendor, edition, items, copy_of)| File { vendor, edition, items, copy_of })
}

impl Case {
    pub fn flags(&self) -> &'static str {
        if self.feed.allows_mass_delete { "--allow-mass-delete" } else { "" }
    }

    pub fn has_copies(&self) -> bool {
        self.files.iter().enumerate().any(|(index, file)| file.copy_of.is_some_and(|original| original < index))
    }

    /// Writes `feed.toml` and the folder `in`.
    pub fn write_to(&self, s: &Sandbox) {
        s.write("feed.toml", self.feed.text(self.size));
        let mut texts: Vec<String> = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let padding = if self.size == Size::Large && index == 0 { 20_001 } else { 0 };
            let copy = file.copy_of.and_then(|original| texts.get(original)).cloned();
            texts.push(copy.unwrap_or_else(|| file.xml(index, padding)));
            s.write(&format!("in/{index}.xml"), &texts[index]);
        }
    }
}

impl Feed {
    fn text(&self, size: Size) -> String {
        let mut text = format!("unmapped = 'ignore'\nlineage = {}\n", self.has_lineage);
        text.extend(self.rejected_record.map(|path| format!("on_error = 'reject-record'\nrecord = '{path}'\n")));
        let is_kept = |key: &&str| size != Size::Large || !key.starts_with("chunk_rows");
        let item_keys = self.item_keys.iter().copied().filter(is_kept).collect::<Vec<&str>>().join("\n");
        let part_key = if self.part_key { "key = 'number'" } else { "" };
        text + &format!(
            "[tables.city]
            from = '/list/item/city'
            mode = 'dimension'
            columns.name = '.'
            [tables.maker]
            from = '/list/item/maker'
            mode = 'upsert'
            key = 'code'
            columns = {{ code = '@code', name = '@name' }}
            [tables.item]
            from = '/list/item'
            {item_keys}
            require.is_allowed = 'not(@forbidden)'
            columns.vendor = '../@vendor'
            columns.edition = {{ path = '../@edition', type = 'integer' }}
            columns.code = '@code'
            columns.day = {{ path = '@day', type = 'timestamp' }}
            columns.price = {{ path = '@price', type = 'decimal(30,2)' }}
            columns.city_id = {{ ref = 'city', at = 'city' }}
            columns.maker_id = {{ ref = 'maker', at = 'maker' }}
            [tables.part]
            from = '/list/item/part'
            parent = 'item'
            {part_key}
            columns.number = {{ path = '@number', type = 'integer' }}
            [tables.tag]
            from = ['/list/item/part/tag', '/list/item/part/label']
            parent = 'part'
            columns.text = '.'"
        )
    }
}

impl File {
    /// The comment keeps it from being a copy by chance. `padding` more items have keys of their own.
    fn xml(&self, index: usize, padding: u32) -> String {
        let plain = |code: u32| {
            let parts = vec![(code, Vec::new())];
            Item { code, day: 4, is_delete: false, city: None, maker: None, parts, fault: None }
        };
        let items = self.items.iter().cloned().chain((1000..1000 + padding).map(plain));
        let items: String = items.map(|item| item.xml()).collect();
        format!("<!-- {index} --><list vendor='{}' edition='{}'>\n{items}</list>", self.vendor, self.edition)
    }
}

impl Item {
    fn xml(&self) -> String {
        let code = match self.fault {
            Some(Fault::NoCode) => String::new(),
            Some(Fault::LongCode) if !self.is_delete => format!("code='{}'", "x".repeat(2001)),
            _ => format!("code='{}'", self.code),
        };
        let day = match self.fault {
            Some(Fault::NoDay) => String::new(),
            Some(Fault::FutureDay) => "day='2999-01-01T00:00:00Z'".to_owned(),
            Some(Fault::Nanoseconds) => format!("day='2020-01-0{}T00:00:00.000000001Z'", self.day),
            _ => format!("day='2020-01-0{}T00:00:00Z'", self.day),
        };
        if self.is_delete {
            return format!("<gone {code} {day}/>\n");
        }
        let price = match self.fault {
            Some(Fault::BadPrice) => "price='dear'".to_owned(),
            Some(Fault::FailedRequirement) => "forbidden=''".to_owned(),
            _ => format!("price='12345678901234567890{}.50'", self.parts.len()),
        };
        let mut xml = format!("<item {code} {day} {price}>");
        xml.extend(self.city.map(|city| format!("<city>{city}</city>")));
        xml.extend(self.maker.map(|(code, name)| format!("<maker code='{code}' name='{name}'/>")));
        for (index, (number, tags)) in self.parts.iter().enumerate() {
            let suffix = if index == 0 && self.fault == Some(Fault::BadPart) { "x" } else { "" };
            xml += &format!("<part number='{number}{suffix}'>");
            xml.extend(tags.iter().map(|&tag| if tag == 0 { "<tag>t</tag>" } else { "<label>l</label>" }));
            xml += "</part>";
        }
        xml + "</item>\n"
    }
}
