//! A file whose chunk is refused adds each of its rows once, however often it is tried.

use super::{assert_nothing_waits, feed, load};
use crate::harness::{Sandbox, on_each_engine};

const ROWS: [&str; 5] = ["k='1' v='1'", "k='1' v='1'", "k='2' v='1'", "k='1' v='1'", "k='3' v='500'"];

#[test]
fn second_try_and_mended_file_add_only_what_is_missing() {
    on_each_engine(|s| {
        s.sql("create table t (k integer, v integer, check (v < 100))");
        feed(s, "chunk_rows = 2\n[tables.whole]\nfrom = '/r/i'\ncolumns.k = '@k'");
        s.write("other.xml", "<r><i k='1' v='1'/><i k='3' v='5'/></r>")
            .run("load other.xml --feed feed.toml")
            .succeeds();
        for _ in 0..2 {
            load(s, &ROWS).exits(1).finds(&["5 /r/i database"]).says("earlier chunks stay");
            assert_eq!((s.count("t"), s.count("whole")), (6, 7));
        }
        load(s, &[&ROWS[..4], &["k='3' v='5'"]].concat()).succeeds().reports("tables.t.inserted", 1);
        assert_eq!(s.rows("select k, count(*) from t group by k order by k"), ["1|4", "2|1", "3|2"]);
        assert_eq!(s.count("whole"), 7);
        assert_eq!(s.rows("select count(*) from xmlstage_appended"), ["0"]);
        assert_nothing_waits(s);

        load(s, &ROWS[..2]).succeeds().reports("tables.t.inserted", 2);
    });
}

fn load_families(s: &Sandbox, last: &str) -> crate::harness::Outcome {
    let rows: String = ["a", "b", "c", "d", last].map(|name| format!("<i k='{name}'><c n='{name}'/></i>")).concat();
    s.write("a.xml", format!("<r>{rows}</r>")).run("load a.xml --feed feed.toml")
}

#[test]
fn children_stay_under_the_parents_that_the_first_try_left() {
    on_each_engine(|s| {
        s.sql("create table part (parent bigint, n varchar(5), check (n <> 'bad'))");
        let part =
            "[tables.part]\nfrom = '/r/i/c'\nparent = 't'\ncolumns = { n = '@n', parent = { ref = 't', at = '..' } }";
        feed(s, &format!("partitions = 2\nchunk_rows = 1\n{part}"));
        load_families(s, "bad").exits(1);
        load_families(s, "e").succeeds();
        let families = "select k, n from t left join part on parent = _id order by k";
        assert_eq!(
            (s.rows(families), s.count("part")),
            (["a|a", "b|b", "c|c", "d|d", "e|e"].map(String::from).into(), 5)
        );
    });
}
