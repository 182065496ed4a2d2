//! Which elements become rows, in which order, and under which parent.

use super::load;
use crate::harness::{Sandbox, on_each_engine};

#[test]
fn rows_at_any_depth_keep_their_order_and_their_nearest_parent() {
    on_each_engine(|s| {
        let feed = "[tables.s]\nfrom = '//s[not(@off)]'\nmode = 'upsert'\nkey = 'n'
            columns = { n = '@n', depth = 'count(ancestor::s)', place = 'position() || \"/\" || last()' }
            [tables.c]\nfrom = '//c'\nparent = 's'\nkey = 'n'\ncolumns = { n = '@n', v = '.' }";
        let xml = "<r><c n='0'>lost</c><s n='a'><c n='1'>old</c><s n='b'><c n='1'>b1</c></s>
            <s n='x' off='1'><c n='2'>a2</c></s><c n='1'>a1</c></s></r>";
        load(s.write("feed.toml", feed), xml).succeeds().says("/r/c");
        assert_eq!(s.rows("select n, depth, place from s order by _id"), ["a|0|1/2", "b|1|2/2"]);
        assert_eq!(
            s.rows("select s.n, c.n, v from c join s on s._id = c._parent_id order by v"),
            ["a|1|a1", "a|2|a2", "b|1|b1"]
        );
    });
}

#[test]
fn rows_may_be_chosen_by_their_siblings() {
    let s = &Sandbox::sqlite();
    let feed = "[tables.t]\nfrom = \"/p/key[. = 'Tracks']/following-sibling::dict[1]/item\"
        columns = { n = '.', section = 'preceding-sibling::h[1]', next = 'following-sibling::h[1]' }";
    let tracks = "<dict><h>A</h><item>1</item><item>2</item><h>B</h><item>3</item></dict>";
    load(
        s.write("feed.toml", feed),
        &format!("<p><dict><item>0</item></dict><key>Tracks</key>{tracks}<dict><item>9</item></dict></p>"),
    )
    .succeeds();
    assert_eq!(s.rows("select n, section, next from t order by _id"), ["1|A|B", "2|A|B", "3|B|NULL"]);
}

#[test]
fn failing_test_and_unmet_requirement_set_their_record_aside_until_a_retry() {
    on_each_engine(|s| {
        let feed = "on_error = 'reject-record'\nrecord = '/r/i'\n[tables.t]\nfrom = '//i[@n > 0]'
            require = { small = '@n < 10' }\ncolumns.n = '@n'
            [tables.note]\nfrom = '//note'\ncolumns.text = '.'";
        let xml = "<r><note>top</note><i n='1'/><i n='0'/>\n<i n='x'/>\n<i n='12'><note>big</note></i></r>";
        let problems = ["2 //i type", "3 //i require"];
        load(s.write("feed.toml", feed), xml).exits(3).finds(&problems).says("\"small\"");
        s.run("check a.xml --feed feed.toml --json").exits(3).finds(&problems).reports("files.0.rejected_records", 2);
        assert_eq!(s.rows("select n from t"), ["1"]);

        s.write("feed.toml", feed.replace("< 10", "< 20")).run("load a.xml --feed feed.toml --retry-rejects").exits(3);
        assert_eq!(s.rows("select n from t order by n"), ["1", "12"]);
        assert_eq!(s.rows("select text from note order by text"), ["big", "top"]);
    });
}

#[test]
fn computed_scope_is_delivered_by_an_element_with_no_rows() {
    on_each_engine(|s| {
        let feed = "[tables.t]\nfrom = '//g/i'\nmode = 'replace'\nscope = 's'\ncolumns = { s = 'upper-case(../@s)', k = '@k' }";
        load(s.write("feed.toml", feed), "<r><g s='a'><i k='1'/></g><g s='b'><i k='2'/></g></r>").succeeds();
        s.write("b.xml", "<r><g s='A'/></r>").run("load b.xml --feed feed.toml --allow-mass-delete").succeeds();
        assert_eq!(s.rows("select s, k from t"), ["B|2"]);
    });
}

#[test]
fn file_with_more_paths_than_are_told_apart_is_mapped_whole() {
    fn tree(depth: u32) -> String {
        if depth == 0 { "<v>1</v>".to_owned() } else { format!("<a>{0}</a><b>{0}</b>", tree(depth - 1)) }
    }
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "[tables.t]\nfrom = '//b/v'\ncolumns.v = '.'");
    load(s, &format!("<r>{}</r>", tree(14))).succeeds().reports("files.0.values.unmapped", 1 << 13);
    assert_eq!(s.count("t"), 1 << 13);
}

#[test]
fn retried_row_sees_the_records_that_were_loaded_before() {
    on_each_engine(|s| {
        let feed = "
            on_error = 'reject-record'
            record = '/r/i'
            [tables.t]
            from = '/r/i'
            mode = 'upsert'
            key = 'p'
            require = { ok = '@v > 0' }
            columns = { v = '@v', p = 'position()', n = 'count(../i)', earlier = 'preceding-sibling::i[1]/@v' }";
        s.write("a.xml", "<r><i v='1'/><i v='0'/><i v='3'/></r>");
        s.write("feed.toml", feed).run("load a.xml --feed feed.toml").exits(3);
        s.write("feed.toml", feed.replace("> 0", ">= 0"));
        s.run("load a.xml --feed feed.toml --retry-rejects").succeeds().says("1 value");
        assert_eq!(s.rows("select p, v, n, earlier from t order by p"), ["1|1|3|NULL", "2|0|3|1", "3|3|3|0"]);
    });
}
