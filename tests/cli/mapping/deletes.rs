//! Elements that announce a delete.

use super::load;
use crate::harness::{Sandbox, on_each_engine};

fn feed(s: &Sandbox, keys: &str, soft: bool) {
    s.write(
        "feed.toml",
        format!(
            "{keys}\n[tables.t]\nfrom = '/r/i'\nmode = 'upsert'\nkey = ['shop', 'k']\nversion = 'v'\nhistory = true
            columns = {{ shop = {{ const = 'x' }}, k = {{ path = '@k', type = 'integer' }}, v = {{ path = '@v', type = 'integer' }} }}
            deletes = {{ from = '/r/gone', key = {{ k = '@k' }}, soft = {soft} }}
            [tables.c]\nfrom = '/r/i/c'\nparent = 't'\ncolumns.name = '.'"
        ),
    );
}

#[test]
fn rows_and_deletes_act_in_the_order_of_the_document() {
    on_each_engine(|s| {
        feed(s, "", false);
        s.write("in/1.xml", "<r><i k='1' v='5'><c>a</c></i><i k='2' v='5'><c>b</c></i><i k='3' v='5'/></r>");
        s.write("in/2.xml", "<r><i k='4' v='1'><c>d</c></i><gone k='01'/><gone k='2'/><gone k='4'/><gone k='9'/><i k='2' v='1'><c>e</c></i></r>");
        s.write("in/3.xml", "<r><i k='5' v='1'/></r>");
        s.run("load in --feed feed.toml --json").succeeds().reports("tables.t.deleted", 2);
        assert_eq!(s.rows("select k, v from t order by k"), ["2|1", "3|5", "5|1"]);
        assert_eq!(s.rows("select name from c"), ["e"]);
        assert_eq!(s.rows("select k, v from t_history where _valid_to is not null order by k"), ["1|5", "2|5"]);
    });
}

#[test]
fn soft_delete_marks_the_row_until_it_returns() {
    on_each_engine(|s| {
        feed(s, "", true);
        load(s, "<r><i k='1' v='1'/><i k='2' v='1'/></r>").succeeds();
        load(s, "<r><gone k='1'/><gone k='2'/></r>").succeeds().reports("tables.t.deleted", 2);
        load(s, "<r><gone k='1'/><i k='2' v='1'/></r>").succeeds().reports("tables.t.deleted", 0);
        assert_eq!(s.rows("select k from t where _deleted_at is null"), ["2"]);
    });
}

#[test]
fn retry_does_not_bring_back_a_key_that_was_deleted_since() {
    on_each_engine(|s| {
        feed(s, "on_error = 'reject-record'\nrecord = '/r/i'", false);
        let plain = std::fs::read_to_string(s.path("feed.toml")).unwrap();
        s.write("feed.toml", plain.replace("history = true", "require = { never = 'false()' }"));
        s.write("1.xml", "<r><i k='1' v='1'/><i k='2' v='1'/><i k='3' v='1'/><gone k='3'/></r>");
        s.run("load 1.xml --feed feed.toml").exits(3);
        load(s, "<r><gone k='1'/></r>").succeeds();
        s.write("feed.toml", plain).run("load 1.xml --feed feed.toml --retry-rejects").succeeds();
        assert_eq!(s.rows("select k from t"), ["2"]);
    });
}

#[test]
fn delete_with_no_key_is_a_problem_and_one_with_half_a_key_is_refused() {
    let s = &Sandbox::sqlite();
    feed(s, "", false);
    load(s, "<r>\n<gone/></r>").exits(1).finds(&["2 /r/gone/@k key"]);
    s.write("feed.toml", "[tables.t]\nfrom = '/r/i'\nmode = 'upsert'\nkey = ['a', 'b']\ncolumns = { a = '@a', b = '@b' }\ndeletes = { from = '/r/x', key = { a = '@a' } }");
    load(s, "<r/>").exits(2).says("feed.toml:6").says("lacks b");
}
