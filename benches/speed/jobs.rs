//! What is measured, against which baseline, and how many times that it may take.

use std::cell::Cell;
use std::fs;
use std::process::Command;
use std::thread;
use std::time::Instant;

use crate::database::Engine;
use crate::{Bench, Result, Run, finance, orders, seconds};

const XSD: &str = "--xsd orders.xsd";
const FEED: &str = "--feed snapshot.toml";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Job {
    Stage,
    Load,
    FirstDay,
    SecondDay,
    /// Both days with staging = "mapped"
    Mapped,
    Journal,
    Undo,
    Tenfold,
    TenfoldSecondDay,
    SmallFiles,
    /// From an S3 server on loopback, which takes SeaweedFS and rclone
    Bucket,
    Upsert,
    Check,
    /// Identity constraints, against the same XSD without them
    Keys,
    Stagers,
    /// On PostgreSQL only
    Sync,
    /// On PostgreSQL only
    Statement,
    Invoices,
    /// A type-2 dimension against an upsert, and as_of lookups against plain ones
    Star,
    TenfoldStar,
    /// Orders, a statement, invoices and a dump, on every core against on one
    Threads,
    /// convert with the written plan, where keys repeat and where they do not
    MergedParquet,
}

impl Bench<'_> {
    pub fn prepare(&self) -> Result<()> {
        let (folder, count) = (self.folder, self.options.orders);
        fs::write(folder.join("orders.xsd"), include_str!("../../schemas/orders.xsd"))?;
        fs::write(folder.join("snapshot.toml"), orders::feed(true))?;
        fs::write(folder.join("upsert.toml"), orders::feed(false))?;
        orders::write_xml(&folder.join("day1.xml"), 0..count, false)?;
        orders::write_xml(&folder.join("day2.xml"), 0..count, true)?;
        println!("{count} orders, {} MB", folder.join("day1.xml").metadata()?.len() / 1_000_000);
        orders::write_rows(folder, 0..count)
    }

    pub fn measure(&mut self, job: Job) -> Result<()> {
        let count = self.options.orders;
        let default = |bench: &Self, input: &str, count: u64| {
            bench.anew(&format!("load {input} {XSD}"), "line WHERE no = 1", count)
        };
        let written =
            |bench: &Self, input: &str, count: u64| bench.anew(&format!("load {input} {FEED}"), "sales_order", count);
        match job {
            Job::Stage => self.compare("stage", Some(1.1), Self::floor, |bench| {
                bench.anew(&format!("stage day1.xml {XSD}"), "stg_order", count)
            }),
            Job::Load => {
                self.compare("load, default plan", Some(2.0), Self::floor, |bench| default(bench, "day1.xml", count))
            }
            Job::FirstDay => self.compare("first load, written plan", Some(2.25), Self::floor, |bench| {
                written(bench, "day1.xml", count)
            }),
            Job::SecondDay => self.compare("second day, 2% changed", Some(2.0), Self::floor, |bench| {
                bench.second_day(["day1.xml", "day2.xml"], count)
            }),
            Job::Mapped => {
                let days = ["day1.xml --staging mapped", "day2.xml --staging mapped"];
                self.compare("first load, mapped staging", Some(1.9), Self::floor, |bench| {
                    written(bench, days[0], count)
                })?;
                self.compare("second day, mapped staging", Some(1.25), Self::floor, |bench| {
                    bench.second_day(days, count)
                })
            }
            Job::Threads => self.threads(),
            Job::MergedParquet => self.merged_parquet(),
            Job::Bucket => self.bucket(),
            Job::Keys => self.keys(),
            Job::Star => self.star(),
            Job::TenfoldStar => self.tenfold_star(),
            Job::Journal => self.journal(),
            Job::Undo => self.undo(),
            Job::Tenfold => {
                self.write_tenfold()?;
                self.compare(
                    "ten times the input, default plan",
                    Some(13.0),
                    |bench| Ok(default(bench, "day1.xml", count)?.seconds),
                    |bench| default(bench, "tenfold.xml", 10 * count),
                )?;
                self.compare(
                    "ten times the input, written plan",
                    Some(13.0),
                    |bench| Ok(written(bench, "day1.xml", count)?.seconds),
                    |bench| written(bench, "tenfold.xml", 10 * count),
                )
            }
            Job::TenfoldSecondDay => {
                self.write_tenfold()?;
                orders::write_xml(&self.folder.join("tenfold2.xml"), 0..10 * count, true)?;
                self.compare(
                    "ten times the input, second day",
                    Some(13.0),
                    |bench| Ok(bench.second_day(["day1.xml", "day2.xml"], count)?.seconds),
                    |bench| bench.second_day(["tenfold.xml", "tenfold2.xml"], 10 * count),
                )
            }
            Job::SmallFiles => {
                let files = count / 10;
                orders::write_split(&self.folder.join("split"), 0..files)?;
                orders::write_xml(&self.folder.join("joined.xml"), 0..files, false)?;
                self.compare(
                    &format!("{files} files of one order, against one file"),
                    Some(5.0),
                    |bench| Ok(default(bench, "joined.xml", files)?.seconds),
                    |bench| default(bench, "split", files),
                )
            }
            Job::Upsert => self.upsert(),
            Job::Sync if self.options.engine == Engine::Postgres => self.sync(),
            Job::Statement if self.options.engine == Engine::Postgres => self.statement(),
            Job::Sync | Job::Statement => Ok(()),
            Job::Invoices => {
                let files = count / 50;
                finance::write_invoices(self.folder, files)?;
                let load = |bench: &Self, input: &str| {
                    bench.anew(&format!("load {input} --preset einvoice"), "invoice", files)
                };
                self.compare(
                    &format!("{files} invoices, against one zip"),
                    Some(3.0),
                    |bench| Ok(load(bench, "invoices.zip")?.seconds),
                    |bench| load(bench, "invoices"),
                )
            }
            Job::Check => self.compare(
                "check, against xmllint --stream",
                Some(0.3),
                |bench| {
                    let arguments = ["--noout", "--stream", "--schema", "orders.xsd", "day1.xml"];
                    seconds(Command::new("xmllint").args(arguments).current_dir(bench.folder))
                },
                |bench| bench.run(&bench.database()?, &format!("check day1.xml {XSD}")),
            ),
            Job::Stagers => self.compare(
                "two files by two stagers, against by one",
                None,
                |bench| Ok(bench.anew(&format!("stage day1.xml day2.xml {XSD}"), "stg_order", 2 * count)?.seconds),
                Self::two_stagers,
            ),
        }
    }

    fn floor(&self) -> Result<f64> {
        let db = self.database()?;
        let seconds = seconds(&mut db.import(self.folder)?)?;
        db.expect_rows("floor_order", self.options.orders).map(|()| seconds)
    }

    /// A run on a new database, after which `table` must have `count` rows.
    pub fn anew(&self, arguments: &str, table: &str, count: u64) -> Result<Run> {
        let db = self.database()?;
        let run = self.run(&db, arguments)?;
        db.expect_rows(table, count).map(|()| run)
    }

    fn second_day(&self, [first, second]: [&str; 2], count: u64) -> Result<Run> {
        let db = self.database()?;
        self.run(&db, &format!("load {first} {FEED}"))?;
        let run = self.run(&db, &format!("load {second} {FEED}"))?;
        db.expect_rows("sales_order", count)?;
        db.expect_rows("sales_order WHERE status = 'shipped'", count.div_ceil(100)).map(|()| run)
    }

    fn journal(&mut self) -> Result<()> {
        let count = self.options.orders;
        let first =
            |bench: &Self, flags: &str| bench.anew(&format!("load day1.xml {FEED}{flags}"), "sales_order", count);
        self.compare(
            "first load, against with no journal",
            Some(1.1),
            |bench| Ok(first(bench, " --keep-undo 0s")?.seconds),
            |bench| first(bench, ""),
        )?;
        self.compare(
            "second day, against with no journal",
            Some(1.1),
            |bench| Ok(bench.second_day(["day1.xml", "day2.xml --keep-undo 0s"], count)?.seconds),
            |bench| bench.second_day(["day1.xml", "day2.xml"], count),
        )
    }

    /// Each turn loads the second day, and takes it back.
    fn undo(&mut self) -> Result<()> {
        let db = self.database()?;
        self.run(&db, &format!("load day1.xml {FEED}"))?;
        self.compare(
            "undo of the second day, against its load",
            Some(1.0),
            |bench| Ok(bench.run(&db, &format!("load day2.xml {FEED}"))?.seconds),
            |bench| {
                let run = bench.run(&db, &format!("undo {}", db.run("SELECT max(id) FROM xmlstage_loads")?))?;
                db.expect_rows("sales_order WHERE _load_id = 1", bench.options.orders).map(|()| run)
            },
        )
    }

    fn write_tenfold(&self) -> Result<()> {
        let path = self.folder.join("tenfold.xml");
        if path.exists() { Ok(()) } else { orders::write_xml(&path, 0..10 * self.options.orders, false) }
    }

    /// Each run takes the next thousand orders of the second day, so most are stored already.
    fn upsert(&mut self) -> Result<()> {
        self.write_tenfold()?;
        let (full, next) = (self.database()?, Cell::new(0));
        self.run(&full, "load tenfold.xml --feed upsert.toml")?;
        self.compare(
            &format!("1000 orders into {}, against into none", 10 * self.options.orders),
            Some(2.0),
            |bench| {
                let first = next.replace(next.get() + 1000);
                orders::write_xml(&bench.folder.join("few.xml"), first..first + 1000, true)?;
                Ok(bench.anew("load few.xml --feed upsert.toml", "sales_order", 1000)?.seconds)
            },
            |bench| bench.run(&full, "load few.xml --feed upsert.toml"),
        )
    }

    /// First copies of ten and of a hundred rows for each order, against a pipe into a table with the same key.
    fn sync(&mut self) -> Result<()> {
        const TABLE: &str = "CREATE TABLE item (id bigint PRIMARY KEY, code varchar(12), name text, price numeric(12,2), seen timestamptz)";
        let feed = "[tables.item]\nsource_table = 'item'\nmode = 'upsert'\nkey = 'id'";
        fs::write(self.folder.join("sync.toml"), feed)?;
        for count in [10, 100].map(|times| times * self.options.orders) {
            let source = self.database()?;
            source.run(&format!(
                "{TABLE}; INSERT INTO item SELECT n, 'PART-' || n % 9000, md5(n::text), n % 50000 / 100.0,
                 timestamptz '2026-01-01Z' + n * interval '1 second' FROM generate_series(1, {count}) n"
            ))?;
            source.run("VACUUM ANALYZE item")?;
            let pipe = |bench: &Self| {
                let (db, script) = (
                    bench.database()?,
                    "psql -Xc 'COPY item TO STDOUT' \"$0\" | psql -Xc 'COPY item FROM STDIN' \"$1\"",
                );
                db.run(TABLE)?;
                let seconds = seconds(Command::new("sh").args(["-c", script, &source.url, &db.url]))?;
                db.expect_rows("item", count).map(|()| seconds)
            };
            self.compare(&format!("sync of {count} rows, against a COPY pipe"), Some(4.0), pipe, |bench| {
                bench.anew(&format!("sync --feed sync.toml --source {}", source.url), "item", count)
            })?;
        }
        Ok(())
    }

    /// Its floor copies an export of the preset's two large tables.
    fn statement(&mut self) -> Result<()> {
        const TABLES: [&str; 2] = ["entry", "entry_transaction"];
        let (entries, load) = (self.options.orders, "load statement.xml --preset camt");
        finance::write_statement(&self.folder.join("statement.xml"), entries)?;
        fs::write(self.folder.join("statement.xsd"), finance::statement_xsd())?;
        let (db, csv) = (self.database()?, |table: &str| self.folder.join(table).display().to_string());
        self.run(&db, load)?;
        TABLES.iter().try_for_each(|table| db.run(&format!("\\copy {table} TO '{}' csv", csv(table))).map(drop))?;
        let import = |table: &str| {
            [
                format!("DROP TABLE IF EXISTS floor_{table}; CREATE TABLE floor_{table} (LIKE {table})"),
                format!("\\copy floor_{table} FROM '{}' csv", csv(table)),
                format!("ALTER TABLE floor_{table} ADD PRIMARY KEY (_id)"),
            ]
        };
        let import = TABLES.map(import).concat();
        self.compare(
            "one statement, against check and the floor",
            Some(2.0),
            |bench| {
                Ok(bench.run(&db, "check statement.xml --xsd statement.xsd")?.seconds
                    + seconds(&mut db.script(&import)?)?)
            },
            |bench| bench.anew(load, "entry_transaction", entries),
        )
    }

    fn two_stagers(&self) -> Result<Run> {
        let (db, started) = (&self.database()?, Instant::now());
        let stage = |day: u8| self.run(db, &format!("stage day{day}.xml {XSD}"));
        let (first, second) = thread::scope(|scope| {
            let second = scope.spawn(|| stage(2));
            (stage(1), second.join())
        });
        let (seconds, second) = (started.elapsed().as_secs_f64(), second.map_err(|_| "a thread panicked")??);
        db.expect_rows("stg_order", 2 * self.options.orders)?;
        Ok(Run { seconds, megabytes: first?.megabytes.max(second.megabytes) })
    }
}
