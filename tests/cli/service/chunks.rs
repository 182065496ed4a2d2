//! Merges in parts and chunks: killed half-way, and into the user's own tables.

use super::process::{kill_at_step, opens_step};
use crate::harness::{Engine, Sandbox, on_each_engine};

const LOAD: &str = "load day2.xml --feed feed.toml --json";
const ROWS: &str =
    "select s.number, s.status, l.no, l.sku from line l left join sale s on s._id = l._parent_id order by 1, 3";

fn feed(chunking: &str) -> String {
    format!(
        "[tables.sale]
         from = '/sales/sale'
         mode = 'upsert'
         key = 'number'
         delete_missing = 'hard'
         columns = {{ number = {{ path = '@number', type = 'integer' }}, status = '@status' }}
         {chunking}
         [tables.line]
         from = '/sales/sale/line'
         parent = 'sale'
         key = 'no'
         columns.no = '@no'
         columns.sku = '@sku'\n"
    )
}

fn sales(numbers: std::ops::Range<u32>, day: u32) -> String {
    let sale = |number: u32| {
        let lines: String =
            (0..1 + (number + day) % 3).map(|no| format!("<line no='{no}' sku='s{}'/>", no * day)).collect();
        format!("<sale number='{number}' status='day {}'>{lines}</sale>\n", day * (number % 2))
    };
    format!("<sales>{}</sales>", numbers.map(sale).collect::<String>())
}

fn after_day_one(engine: Engine, chunking: &str) -> Sandbox {
    let s = Sandbox::new(engine);
    s.write("feed.toml", feed(chunking)).write("day1.xml", sales(0..40, 1)).write("day2.xml", sales(5..60, 2));
    s.run("load day1.xml --feed feed.toml").succeeds();
    s
}

#[test]
fn killed_merge_goes_on_with_the_chunks_that_are_left() {
    on_each_engine(|outer| {
        let chunking = "partitions = 3\nchunk_rows = 4";
        let plain = after_day_one(outer.engine, "");
        let counts = plain.run(LOAD).succeeds().json()["tables"].clone();
        let whole = after_day_one(outer.engine, chunking).run(&format!("{LOAD} --verbose"));
        whole.succeeds().reports("tables", counts.clone());
        let closes_chunk = |line: &&str| line.starts_with("UPDATE xmlstage_chunks");
        let steps: Vec<&str> = whole.stderr.lines().filter(|line| opens_step(line)).collect();
        let closings: Vec<usize> = (0..steps.len()).filter(|&index| closes_chunk(&steps[index])).collect();

        let s = after_day_one(outer.engine, chunking);
        kill_at_step(&s, LOAD, closings[closings.len() / 3]);
        let resumed = s.run("merge --json --verbose");
        resumed.succeeds().reports("tables", counts);
        let redone = resumed.stderr.lines().filter(closes_chunk).count();
        assert!(redone < closings.len(), "{redone} of {} chunks were written again", closings.len());
        assert_eq!(s.rows(ROWS), plain.rows(ROWS));
        assert_eq!(s.rows("select count(*) from xmlstage_chunks"), ["0"]);
    });
}

#[test]
fn children_find_the_ids_that_a_users_table_gives_chunk_by_chunk() {
    on_each_engine(|s| {
        let id = match s.engine {
            Engine::Sqlite => "integer primary key",
            Engine::Postgres => "serial primary key",
            Engine::Mysql => "integer auto_increment primary key",
        };
        s.sql(&format!("create table sale (id {id}, number integer not null unique, status varchar(9))"));
        s.sql(&format!(
            "create table line (id {id}, sale_id integer not null references sale (id), no integer, sku text)"
        ));
        s.write("feed.toml", feed("partitions = 2\nchunk_rows = 7") + "columns.sale_id = { ref = 'sale', at = '..' }");
        s.write("day1.xml", sales(0..40, 1)).write("day2.xml", sales(5..60, 2));
        s.run("load day1.xml day2.xml --feed feed.toml").succeeds();
        let plain = after_day_one(s.engine, "");
        plain.run(LOAD).succeeds();
        assert_eq!(s.rows(&ROWS.replace("s._id = l._parent_id", "s.id = l.sale_id")), plain.rows(ROWS));
    });
}

#[test]
fn problem_in_the_last_row_leaves_every_chunk_unwritten() {
    on_each_engine(|outer| {
        let s = after_day_one(outer.engine, "partitions = 2\nchunk_rows = 4");
        let before = s.rows(ROWS);
        s.write("day2.xml", sales(5..60, 2).replace("number='59'", "number='x'")).run(LOAD).exits(1);
        assert_eq!(s.rows(ROWS), before);
    });
}
