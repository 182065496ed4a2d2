//! Main tables that are hash-partitioned over two further PostgreSQL servers with postgres_fdw.

use super::server::Server;
use crate::harness::Sandbox;

const COLUMNS: &str = "(number integer NOT NULL, status varchar(10))";
const LINES: &str = "(number integer NOT NULL, no integer NOT NULL, sku text)";
const FEED: &str = "
    [tables.sale]
    from = '/sales/sale'
    mode = 'upsert'
    key = 'number'
    delete_missing = 'hard'
    columns = { number = '@number', status = '@status' }
    [tables.sale_line]
    from = '/sales/sale/line'
    mode = 'upsert'
    key = ['number', 'no']
    delete_missing = 'hard'
    columns = { number = '../@number', no = '@no', sku = '@sku' }";

fn sales(numbers: std::ops::Range<u32>, shipped_below: u32) -> String {
    let sale = |number: u32| {
        let status = if number < shipped_below { "shipped" } else { "open" };
        format!("<sale number='{number}' status='{status}'><line no='1' sku='a'/><line no='2' sku='{status}'/></sale>")
    };
    format!("<sales>{}</sales>", numbers.map(sale).collect::<String>())
}

#[test]
fn snapshots_are_merged_into_partitions_on_two_servers() {
    let (s, [Some(front), Some(first), Some(second)]) = (Sandbox::sqlite(), [(); 3].map(|()| Server::new())) else {
        return;
    };
    front.query(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE TABLE sale {COLUMNS} PARTITION BY HASH (number);
         CREATE TABLE sale_line {LINES} PARTITION BY HASH (number)"
    ));
    for (index, shard) in [&first, &second].into_iter().enumerate() {
        shard.query(&format!(
            "CREATE TABLE sale {COLUMNS}; ALTER TABLE sale ADD PRIMARY KEY (number);
             CREATE TABLE sale_line {LINES}; ALTER TABLE sale_line ADD PRIMARY KEY (number, no)"
        ));
        front.query(&format!(
            "CREATE SERVER shard{index} FOREIGN DATA WRAPPER postgres_fdw
               OPTIONS (host '127.0.0.1', port '{}', dbname 'postgres', batch_size '1000');
             CREATE USER MAPPING FOR CURRENT_USER SERVER shard{index} OPTIONS (user 'tester', password '{}')",
            shard.port, shard.password
        ));
        for table in ["sale", "sale_line"] {
            front.query(&format!(
                "CREATE FOREIGN TABLE {table}_{index} PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER {index})
                 SERVER shard{index} OPTIONS (table_name '{table}')"
            ));
        }
    }
    let load = |xml: String| {
        s.write("feed.toml", FEED).write("a.xml", xml);
        s.run(&format!("load a.xml --feed feed.toml --json --db {}", front.url("require")))
    };
    let on_shards = |rows: &str| {
        let counts = [&first, &second].map(|shard| shard.query(&format!("select count(*) from {rows}")));
        let [first, second] = counts.map(|count| count.parse::<u32>().unwrap());
        assert!(first > 0 && second > 0, "{rows}: {first} and {second}");
        first + second
    };
    load(sales(0..100, 0)).succeeds().reports("tables.sale.inserted", 100);
    assert_eq!((on_shards("sale"), on_shards("sale_line")), (100, 200));

    let day2 = load(sales(10..120, 30));
    day2.succeeds().reports("tables.sale.inserted", 20).reports("tables.sale.deleted", 10);
    day2.reports("tables.sale.updated", 20).reports("tables.sale_line.unchanged", 160);
    assert_eq!((on_shards("sale"), on_shards("sale_line where sku = 'shipped'")), (110, 20));

    load(sales(10..130, 60).replace("number='129' status='open'", "number='129' status='far too long'")).exits(1);
    assert_eq!((on_shards("sale"), on_shards("sale where status = 'shipped'")), (110, 20));
}
