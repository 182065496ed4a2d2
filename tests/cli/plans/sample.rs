//! The worked feed in `samples/orders`.

use super::sorted;
use crate::harness::{Sandbox, on_each_engine, sample};

fn copy_sample(s: &Sandbox) {
    for path in ["schemas/orders.xsd", "samples/orders/feed.toml", "samples/orders/day1.xml", "samples/orders/day2.xml"]
    {
        s.write(path, sample(path));
    }
}

#[test]
fn sample_loads_into_a_new_database_with_no_warning() {
    on_each_engine(|s| {
        copy_sample(s);
        s.run("load samples/orders --feed samples/orders/feed.toml").succeeds().never_says("warning");
        let orders = "select o.number, o.status, c.code, s.city, b.city, o._deleted_at is not null
            from sales_order o join customer c on c._id = o.customer_id
            join address s on s._id = o.ship_to_id left join address b on b._id = o.bill_to_id";
        let expected = [
            "A-1001|shipped|C-100|Köln|Köln|0",
            "A-1002|open|C-200|Leeds|NULL|1",
            "A-1003|open|C-100|Dresden|Köln|0",
            "A-1004|open|C-200|Leeds|Leeds|0",
        ];
        assert_eq!(sorted(s, orders), expected);
        assert_eq!((s.count("address"), s.count("customer"), s.count("order_line")), (3, 2, 5));
    });
}

#[test]
fn second_day_writes_only_what_changed() {
    on_each_engine(|s| {
        copy_sample(s);
        s.run("load samples/orders/day1.xml --feed samples/orders/feed.toml").succeeds();
        let outcome = s.run("load samples/orders/day2.xml --feed samples/orders/feed.toml --json");
        for count in ["inserted", "updated", "deleted", "unchanged"] {
            outcome.succeeds().reports(&format!("tables.sales_order.{count}"), 1);
        }
        outcome.reports("tables.address.inserted", 0).reports("tables.address.unchanged", 3);
        assert_eq!(sorted(s, "select sku, quantity from order_line where _load_id = 2"), ["BOLT-M8|180", "HOOK-S|40"]);
    });
}
