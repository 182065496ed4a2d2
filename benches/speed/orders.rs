//! Generated orders that are valid against `schemas/orders.xsd`, as XML and as the rows that staging makes of them.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use crate::Result;

const HEAD: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<orders vendor=\"FERROVANE\">\n";
const CITIES: [(&str, &str); 5] = [("Köln", "DE"), ("Leeds", "GB"), ("Łódź", "PL"), ("大阪", "JP"), ("Porto", "PT")];
const ADDRESS: &str = "street varchar(40), city varchar(40), postal_code varchar(12), country varchar(2)";

/// The tables of the floor and their columns, besides the five that every staged row has. `TIME` is the engine's type for an instant.
pub const TABLES: [(&str, &str); 6] = [
    ("floor_order", "number varchar(12), placed TIME, status text, note text"),
    ("floor_customer", "code varchar(12), name varchar(40)"),
    ("floor_ship_to", ADDRESS),
    ("floor_bill_to", ADDRESS),
    ("floor_lines", ""),
    ("floor_line", "no integer, sku varchar(12), quantity integer, price numeric(12,2), currency varchar(3)"),
];

/// The sample feed with hard deletes, and a `ref` in place of its lookup.
pub fn feed(deletes_missing: bool) -> String {
    let deletes = if deletes_missing { "scope = 'vendor'\ndelete_missing = 'hard'" } else { "" };
    format!(
        "xsd = 'orders.xsd'
         [tables]
         address = {{ from = ['/orders/order/shipTo', '/orders/order/billTo'], mode = 'dimension' }}
         customer = {{ from = '/orders/order/customer', mode = 'upsert', key = 'code' }}
         order_line = {{ from = '/orders/order/lines/line', parent = 'sales_order', key = 'no' }}
         [tables.sales_order]
         from = '/orders/order'
         mode = 'upsert'
         key = ['vendor', 'number']
         {deletes}
         [tables.sales_order.columns]
         vendor = '../@vendor'
         number = '@number'
         placed = '@placed'
         status = 'status'
         note = 'note'
         customer_id = {{ ref = 'customer', at = 'customer' }}
         ship_to_id = {{ ref = 'address', at = 'shipTo' }}
         bill_to_id = {{ ref = 'address', at = 'billTo' }}"
    )
}

/// An order's XML, and each of its rows as an index into [`TABLES`] and its values, each after a comma.
fn order(number: u64, is_shipped: bool) -> Result<(String, Vec<(usize, String)>)> {
    let hash = blake3::hash(&number.to_le_bytes());
    let draw = |place: usize, below: u64| {
        hash.as_bytes()[3 * place..][..3].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)) % below
    };
    let (client, status) = (draw(0, 5000), if is_shipped { "shipped" } else { "open" });
    let placed = format!("2026-03-{:02} {:02}:{:02}:00", 1 + draw(1, 28), draw(2, 24), draw(3, 60));
    let note = format!("Leave at gate {} and ring twice", draw(4, 90));
    let mut xml = format!(
        "  <order number=\"N{number}\" placed=\"{}Z\">\n    <status>{status}</status>\n    \
         <customer code=\"C{client}\">\n      <name>Workshop &amp; Yard {client}</name>\n    </customer>\n",
        placed.replace(' ', "T")
    );
    let mut rows =
        vec![(0, format!(",N{number},{placed},{status},{note}")), (1, format!(",C{client},Workshop & Yard {client}"))];
    for (table, tag, site) in [(2, "shipTo", draw(5, 20_000)), (3, "billTo", client)] {
        let (city, country) = CITIES[site as usize % CITIES.len()];
        writeln!(
            xml,
            "    <{tag}>\n      <street>{site} Canal Wharf</street>\n      <city>{city}</city>\n      \
             <postalCode>{site:05}</postalCode>\n      <country>{country}</country>\n    </{tag}>"
        )?;
        rows.push((table, format!(",{site} Canal Wharf,{city},{site:05},{country}")));
    }
    writeln!(xml, "    <note>{note}</note>\n    <lines>")?;
    rows.push((4, String::new()));
    for no in 1..=1 + draw(6, 5) {
        let (sku, quantity) = (draw(7, 9000) + no, 1 + draw(8, 40) * no);
        let price = format!("{}.{:02}", draw(9, 500), sku % 100);
        writeln!(
            xml,
            "      <line no=\"{no}\"><sku>PART-{sku}</sku><quantity>{quantity}</quantity>\
             <price currency=\"EUR\">{price}</price></line>"
        )?;
        rows.push((5, format!(",{no},PART-{sku},{quantity},{price},EUR")));
    }
    Ok((xml + "    </lines>\n  </order>\n", rows))
}

/// On the second day 1% of the orders are shipped, 0.5% are gone and 0.5% are new.
pub fn write_xml(path: &Path, numbers: Range<u64>, is_second_day: bool) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(HEAD.as_bytes())?;
    for number in numbers.clone() {
        let own = if is_second_day && number % 200 == 1 { numbers.end + number } else { number };
        file.write_all(order(own, is_second_day && number % 100 == 0)?.0.as_bytes())?;
    }
    file.write_all(b"</orders>\n")?;
    Ok(file.flush()?)
}

pub fn write_split(folder: &Path, numbers: Range<u64>) -> Result<()> {
    fs::create_dir(folder)?;
    numbers.into_iter().try_for_each(|own| write_xml(&folder.join(format!("{own}.xml")), own..own + 1, false))
}

/// Writes `TABLE.csv` for each of [`TABLES`].
pub fn write_rows(folder: &Path, numbers: Range<u64>) -> Result<()> {
    let create = |(table, _): &(&str, &str)| Ok(BufWriter::new(File::create(folder.join(format!("{table}.csv")))?));
    let (mut files, mut id) = (TABLES.iter().map(create).collect::<Result<Vec<BufWriter<File>>>>()?, 1_u64);
    for number in numbers {
        let parent = id;
        for (table, values) in order(number, false)?.1 {
            id += 1;
            writeln!(files[table], "{id},{parent},1,1,{}{values}", 4 * id)?;
        }
    }
    files.iter_mut().try_for_each(|file| Ok(file.flush()?))
}
