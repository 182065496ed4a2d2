//! A catalogue of products and their sales: what versions and `as_of` lookups add to the plain ways of loading them.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use crate::database::Database;
use crate::{Bench, Result, Run};

const PRODUCT: &str = r#"
name = "catalog"
[tables.product]
from = "/catalog/product"
key = "sku"
delete_missing = "hard"
columns.sku = "@sku"
columns.name = "name"
columns.category = "category"
columns.price = { path = "price", type = "decimal(10,2)" }
columns.since = { path = "../@day", type = "date" }
"#;
const UPSERT: &str = "mode = 'upsert'\nignore_changes = 'since'";
const SCD2: &str = "mode = 'scd2'\nvalid_from = 'since'";

const SALE: &str = r#"
[tables.sale]
from = "/sales/sale"
mode = "upsert"
key = "id"
columns.id = { path = "@id", type = "bigint" }
columns.sold_on = { path = "day", type = "date" }
columns.quantity = { path = "quantity", type = "integer" }
columns.product_id = { lookup = "product", match = { sku = "sku" }, value = "_id" AS_OF }
"#;

const SALES_PER_PRODUCT: u64 = 3;
/// One product in so many has a new price on the second day.
const CHANGED_EVERY: u64 = 50;

impl Bench<'_> {
    pub fn star(&mut self) -> Result<()> {
        let count = self.options.orders;
        self.write_star(count)?;
        self.compare(
            "second day of products, scd2 against upsert",
            Some(1.3),
            |bench| Ok(bench.two_catalogues("upsert", count)?.1.seconds),
            |bench| Ok(bench.two_catalogues("scd2", count)?.1),
        )?;
        self.compare(
            "sales, as_of against a plain lookup",
            Some(1.5),
            |bench| Ok(bench.sales("upsert", "plain", count)?.seconds),
            |bench| bench.sales("scd2", "as_of", count),
        )
    }

    pub fn tenfold_star(&mut self) -> Result<()> {
        let count = self.options.orders;
        self.write_star(count)?;
        self.write_star(10 * count)?;
        let first_day = |bench: &Self, count: u64| {
            bench.run(&bench.database()?, &format!("load {count}_1.xml --feed product_scd2.toml"))
        };
        self.compare(
            "ten times the products, first day",
            Some(13.0),
            |bench| Ok(first_day(bench, count)?.seconds),
            |bench| first_day(bench, 10 * count),
        )?;
        self.compare(
            "ten times the products, second day",
            Some(13.0),
            |bench| Ok(bench.two_catalogues("scd2", count)?.1.seconds),
            |bench| Ok(bench.two_catalogues("scd2", 10 * count)?.1),
        )?;
        self.compare(
            "ten times the products and sales, as_of",
            Some(13.0),
            |bench| Ok(bench.sales("scd2", "as_of", count)?.seconds),
            |bench| bench.sales("scd2", "as_of", 10 * count),
        )
    }

    /// Returns the run of the second day.
    fn two_catalogues(&self, mode: &str, count: u64) -> Result<(Database, Run)> {
        let db = self.database()?;
        self.run(&db, &format!("load {count}_1.xml --feed product_{mode}.toml"))?;
        let run = self.run(&db, &format!("load {count}_2.xml --feed product_{mode}.toml"))?;
        db.expect_rows("product WHERE _load_id = 2", count.div_ceil(CHANGED_EVERY))?;
        Ok((db, run))
    }

    fn sales(&self, mode: &str, lookup: &str, count: u64) -> Result<Run> {
        let (db, _) = self.two_catalogues(mode, count)?;
        let run = self.run(&db, &format!("load {count}_sales.xml --feed {lookup}.toml"))?;
        db.expect_rows("sale WHERE product_id IS NOT NULL", SALES_PER_PRODUCT * count).map(|()| run)
    }

    fn write_star(&self, count: u64) -> Result<()> {
        fs::write(self.folder.join("product_upsert.toml"), format!("{PRODUCT}{UPSERT}"))?;
        fs::write(self.folder.join("product_scd2.toml"), format!("{PRODUCT}{SCD2}"))?;
        fs::write(self.folder.join("plain.toml"), SALE.replace(" AS_OF", ""))?;
        fs::write(self.folder.join("as_of.toml"), SALE.replace(" AS_OF", ", as_of = 'day'"))?;
        let create = |name: &str| File::create(self.folder.join(format!("{count}_{name}.xml"))).map(BufWriter::new);
        for day in [1, 2] {
            let mut out = create(&day.to_string())?;
            writeln!(out, "<catalog day=\"2026-05-0{day}\">")?;
            for n in 0..count {
                let price = n % 900 + u64::from(day == 2 && n % CHANGED_EVERY == 0);
                writeln!(
                    out,
                    "<product sku=\"P-{n:07}\"><name>Part {n}</name><category>Group {}</category><price>{price}.50</price></product>",
                    n % 40
                )?;
            }
            writeln!(out, "</catalog>")?;
            out.flush()?;
        }
        let mut out = create("sales")?;
        writeln!(out, "<sales>")?;
        for n in 0..SALES_PER_PRODUCT * count {
            // A prime step scatters the sales over the products.
            let product = n * 7919 % count;
            writeln!(
                out,
                "<sale id=\"{n}\"><day>2026-05-0{}</day><sku>P-{product:07}</sku><quantity>{}</quantity></sale>",
                1 + n % 3,
                1 + n % 9
            )?;
        }
        writeln!(out, "</sales>")?;
        Ok(out.flush()?)
    }
}
