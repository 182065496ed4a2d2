//! A load large enough to be read ahead on a second connection, spooled to disk and mapped on a thread.

use super::load;
use crate::harness::on_each_engine;

const FEED: &str = "
    [tables]
    shelf = { from = '/list/item/shelf', mode = 'dimension', columns = { name = '.' } }
    part = { from = '/list/item/part', parent = 'item', columns = { size = { path = '@size', type = 'integer' } } }
    [tables.item]
    from = '/list/item'
    mode = 'upsert'
    key = 'code'
    delete_missing = 'hard'
    columns = { code = '@code', note = '@note', shelf_id = { ref = 'shelf', at = 'shelf' } }";

fn items(codes: impl Iterator<Item = u32>, resized: u32) -> String {
    let item = |code: u32| {
        let (shelf, size) = (code % 7, code + u32::from(code == resized));
        format!(
            "<item code='{code}' note='{code:0200}'><shelf>{shelf}</shelf><part size='{size}'/><part size='0'/></item>"
        )
    };
    format!("<list>{}</list>", codes.map(item).collect::<String>())
}

#[test]
fn large_snapshot_writes_only_what_differs_with_a_key_twice_or_not() {
    on_each_engine(|s| {
        s.write("feed.toml", FEED);
        load(s, &items(0..9000, 9999)).succeeds().reports("tables.part.inserted", 18_000);
        let second = load(s, &items(1..9001, 77));
        second.succeeds().reports("tables.item.unchanged", 8999).reports("tables.item.deleted", 1);
        second.reports("tables.part.updated", 1).reports("tables.part.inserted", 2).reports("tables.part.deleted", 2);
        let third = load(s, &items((1..9001).chain([5]), 9999));
        third.succeeds().reports("tables.item.unchanged", 9000).reports("tables.part.updated", 1);
        let linked = "select count(*), sum(p.size) from part p join item i on i._id = p._parent_id
                      join shelf s on s._id = i.shelf_id where s.name = '0' and p._pos = 1";
        assert_eq!(s.rows(linked), [format!("1285|{}", (7..9001).step_by(7).sum::<u32>())]);
    });
}
