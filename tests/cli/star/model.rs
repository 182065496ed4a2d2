//! Random catalogues and sales, and the star that they give if all arrive on time.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

const VENDORS: u8 = 2;
const SKUS: u8 = 3;
const DAYS: u8 = 9;

/// A vendor and a SKU.
type Key = (u8, u8);

/// What a row says. Only a row of a price update may leave anything out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Product {
    /// Type 1.
    name: Option<u8>,
    colour: Option<u8>,
    price: Option<u8>,
    /// Each tag has one note as its own child.
    tags: Vec<u8>,
    sizes: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Full,
    Delta,
    Prices,
}

#[derive(Debug, Clone)]
pub enum File {
    /// A SKU with no product is deleted.
    Catalog { vendor: u8, day: u8, kind: Kind, rows: BTreeMap<u8, Option<Product>> },
    /// Each sale's id, with its product and its day.
    Sales(BTreeMap<u8, (Key, u8)>),
}

fn product(kind: Kind) -> impl Strategy<Value = Product> {
    let value =
        move || option::weighted(0.5, 0..2u8).prop_map(move |value| value.or((kind != Kind::Prices).then_some(0)));
    let children = || prop_oneof![2 => Just(vec![]), 1 => Just(vec![0]), 1 => vec(0..2u8, 1..3)];
    (value(), value(), value(), children(), prop_oneof![3 => Just(vec![]), 1 => children()])
        .prop_map(|(name, colour, price, tags, sizes)| Product { name, colour, price, tags, sizes })
}

/// Files in the order of their arrival. No vendor has two catalogues for one day, and no sale is sent twice.
pub fn files() -> impl Strategy<Value = Vec<File>> {
    let kind = prop_oneof![Just(Kind::Full), Just(Kind::Delta), Just(Kind::Prices)];
    let rows = |kind| btree_map(0..SKUS, option::weighted(0.85, product(kind)), 1..=usize::from(SKUS));
    let vendor = || prop_oneof![4 => Just(0), 1 => 0..VENDORS];
    let catalog = kind.prop_flat_map(move |kind| (Just(kind), rows(kind)));
    let catalogs = btree_map((vendor(), 1..=DAYS), catalog, 4..8);
    let sales = vec(vec(((vendor(), 0..SKUS), 0..=DAYS), 2..7), 1..3);
    let files = (catalogs, sales).prop_map(|(catalogs, sales)| {
        let catalogs =
            catalogs.into_iter().map(|((vendor, day), (kind, rows))| File::Catalog { vendor, day, kind, rows });
        let sales = sales.into_iter().zip(0..).map(|(sales, file)| File::Sales((file * 10..).zip(sales).collect()));
        catalogs.chain(sales).collect::<Vec<File>>()
    });
    files.prop_shuffle()
}

fn date(day: u8) -> String {
    format!("2026-03-{}", 10 + day)
}

impl File {
    pub fn xml(&self) -> String {
        match self {
            Self::Catalog { vendor, day, kind, rows } => {
                let row = |(sku, product): (&u8, &Option<Product>)| {
                    product.as_ref().map_or(format!("<gone sku='s{sku}'/>"), |product| product.xml(*sku))
                };
                let rows: String = rows.iter().map(row).collect();
                format!("<catalog vendor='v{vendor}' day='{}' kind='{kind:?}'>{rows}</catalog>", date(*day))
            }
            Self::Sales(sales) => {
                let sale = |(id, ((vendor, sku), day)): (&u8, &(Key, u8))| {
                    format!("<s id='{id}' vendor='v{vendor}' sku='s{sku}' day='{}'/>", date(*day))
                };
                format!("<sales>{}</sales>", sales.iter().map(sale).collect::<String>())
            }
        }
    }
}

impl Product {
    fn xml(&self, sku: u8) -> String {
        let values = [("name", self.name), ("colour", self.colour), ("price", self.price)];
        let values = values.iter().filter_map(|(name, value)| Some(format!("<{name}>{}</{name}>", (*value)?)));
        let tags = self.tags.iter().map(|tag| format!("<tag label='{tag}'><note>n{tag}</note></tag>"));
        let sizes = self.sizes.iter().map(|size| format!("<size>{size}</size>"));
        format!("<p sku='s{sku}'>{}</p>", values.chain(tags).chain(sizes).collect::<String>())
    }

    fn completed_from(&self, earlier: &Self) -> Self {
        let children = |new: &Vec<u8>, old: &Vec<u8>| if new.is_empty() { old.clone() } else { new.clone() };
        Self {
            name: self.name.or(earlier.name),
            colour: self.colour.or(earlier.colour),
            price: self.price.or(earlier.price),
            tags: children(&self.tags, &earlier.tags),
            sizes: children(&self.sizes, &earlier.sizes),
        }
    }
}

struct Version {
    product: Product,
    from: u8,
    to: Option<u8>,
}

/// The rows that the tables must have, each list sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Star {
    /// `vendor|sku|from|to|is current|name|colour|price`
    pub products: Vec<String>,
    /// `vendor|sku|from|label|note`
    pub tags: Vec<String>,
    /// `vendor|sku|from|size`
    pub sizes: Vec<String>,
    /// `id|vendor|sku|from`
    pub sales: Vec<String>,
}

fn versions_on_time(files: &[File]) -> BTreeMap<Key, Vec<Version>> {
    let mut versions: BTreeMap<Key, Vec<Version>> = BTreeMap::new();
    for today in 1..=DAYS {
        for file in files {
            let File::Catalog { vendor, day, kind, rows } = file else { continue };
            for sku in (0..SKUS).filter(|sku| *day == today && (*kind == Kind::Full || rows.contains_key(sku))) {
                let versions = versions.entry((*vendor, sku)).or_default();
                observe(versions, today, rows.get(&sku).cloned().flatten(), *kind == Kind::Prices);
            }
        }
    }
    versions
}

fn observe(versions: &mut Vec<Version>, day: u8, mut product: Option<Product>, is_partial: bool) {
    if let Some((product, last)) = product.as_mut().zip(versions.last()).filter(|_| is_partial) {
        *product = product.completed_from(&last.product);
    }
    if let Some(product) = &product {
        versions.iter_mut().for_each(|version| version.product.name = product.name);
    }
    if let Some(current) = versions.last_mut().filter(|last| last.to.is_none()) {
        if Some(&current.product) == product.as_ref() {
            return;
        }
        current.to = Some(day);
    }
    versions.extend(product.map(|product| Version { product, from: day, to: None }));
}

impl Star {
    pub fn of(files: &[File]) -> Self {
        let versions = versions_on_time(files);
        let text = |value: Option<u8>| value.map_or("NULL".to_owned(), |value| value.to_string());
        let mut star = Self::default();
        for (&(vendor, sku), versions) in &versions {
            for Version { product, from, to } in versions {
                let version = format!("v{vendor}|s{sku}|{}", date(*from));
                let end = to.map_or("NULL|1".to_owned(), |to| format!("{}|0", date(to)));
                let values = [product.name, product.colour, product.price].map(text).join("|");
                star.products.push(format!("{version}|{end}|{values}"));
                star.tags.extend(product.tags.iter().map(|tag| format!("{version}|{tag}|n{tag}")));
                star.sizes.extend(product.sizes.iter().map(|size| format!("{version}|{size}")));
            }
        }
        for file in files {
            let File::Sales(sales) = file else { continue };
            for (id, &((vendor, sku), day)) in sales {
                let versions = versions.get(&(vendor, sku)).map_or(&[][..], Vec::as_slice);
                let version = versions.iter().rfind(|version| version.from <= day).or(versions.first());
                let from = version.map_or("1900-01-01".to_owned(), |version| date(version.from));
                let placeholder = format!("v{vendor}|s{sku}|{from}|NULL|1|NULL|NULL|NULL");
                if version.is_none() && !star.products.contains(&placeholder) {
                    star.products.push(placeholder);
                }
                star.sales.push(format!("{id}|v{vendor}|s{sku}|{from}"));
            }
        }
        for rows in [&mut star.products, &mut star.tags, &mut star.sizes, &mut star.sales] {
            rows.sort();
        }
        star
    }
}
