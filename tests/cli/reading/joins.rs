//! Joins with `current()`, the sibling axes over many rows, and times.

use proptest::collection::vec;

use crate::harness::{Sandbox, for_seeded_cases, on_each_engine, xsd};

fn feed(s: &Sandbox, top: &str, expressions: &[&str]) {
    let column = |(index, text): (usize, &&str)| format!("c{index} = {}\n", serde_json::to_string(text).unwrap());
    let columns: String = expressions.iter().enumerate().map(column).collect();
    s.write("feed.toml", format!("{top}\n[tables.t]\nfrom = '/r/o'\n[tables.t.columns]\n{columns}"));
}

fn joined(values: impl Iterator<Item = usize>) -> String {
    values.map(|value| value.to_string()).collect::<Vec<String>>().join(" ")
}

#[test]
fn indexes_and_sibling_lists_give_what_a_scan_would() {
    type Expected = fn(&[usize], usize) -> String;
    let cases: [(&str, Expected); 13] = [
        ("string-join(../o[@k = current()/@k]/@n, ' ')", |keys, row| {
            joined((0..keys.len()).filter(|&other| keys[other] == keys[row]))
        }),
        ("string-join(//c[current()/@k = @id and @n > 3]/@n, ' ')", |keys, row| {
            joined((4..keys.len()).filter(|&other| keys[other] == keys[row]))
        }),
        ("count(../g/c[@id = current()/@k][1])", |keys, row| {
            keys.iter().filter(|&&key| key == keys[row]).count().to_string()
        }),
        ("string((../o | ../x)[@n = current()/@n - 1]/@k)", |keys, row| {
            joined(keys[..row].last().copied().into_iter())
        }),
        ("count(../o[@k < current()/@k])", |keys, row| keys.iter().filter(|&&key| key < keys[row]).count().to_string()),
        ("count(preceding-sibling::o)", |_, row| row.to_string()),
        ("count(following-sibling::o[@k > 4])", |keys, row| {
            keys[row + 1..].iter().filter(|&&key| key > 4).count().to_string()
        }),
        ("sum(preceding-sibling::o/@k)", |keys, row| keys[..row].iter().sum::<usize>().to_string()),
        ("sum(following-sibling::o/(@k * 2))", |keys, row| (2 * keys[row + 1..].iter().sum::<usize>()).to_string()),
        ("@k = preceding-sibling::o/@k", |keys, row| keys[..row].contains(&keys[row]).to_string()),
        ("string(preceding-sibling::o[@k = current()/@k][1]/@n)", |keys, row| {
            joined(keys[..row].iter().rposition(|&key| key == keys[row]).into_iter())
        }),
        ("string(preceding-sibling::o[last()]/@n)", |_, row| joined((0..row).take(1))),
        ("string(following-sibling::o[2]/@n)", |keys, row| joined((row + 2..keys.len()).take(1))),
    ];
    for_seeded_cases(12, vec(0..10_usize, 1..60), |keys| {
        let s = &Sandbox::sqlite();
        feed(s, "", &cases.map(|(expression, _)| expression));
        let record = |(n, key): (usize, &usize)| format!("<o n='{n}' k='{key}'/><g><c id='{key}' n='{n}'/></g>");
        s.write("a.xml", format!("<r>{}</r>", keys.iter().enumerate().map(record).collect::<String>()));
        s.run("load a.xml --feed feed.toml").succeeds();
        for (index, (expression, expected)) in cases.iter().enumerate() {
            let expected: Vec<String> = (0..keys.len()).map(|row| expected(&keys, row)).collect();
            assert_eq!(s.rows(&format!("select c{index} from t order by _id")), expected, "{expression}");
        }
    });
}

#[test]
fn common_searches_are_linear_and_the_rest_have_a_limit() {
    let s = &Sandbox::sqlite();
    let records: String = (0..4000).map(|n| format!("<o n='{n}'/>")).collect();
    s.write("a.xml", format!("<r>{records}<trailer>1</trailer></r>"));
    let linear = [
        "following-sibling::trailer",
        "count(preceding-sibling::o)",
        "sum(following-sibling::o/@n)",
        "exists(preceding-sibling::o)",
        "following-sibling::*[last()]",
        "@n = preceding-sibling::o/@n",
        "/r/o[@n = current()/@n + 1]/@n",
        "current()/../trailer",
    ];
    feed(s, "", &linear);
    s.run("check a.xml --feed feed.toml --max-million-visits 1").succeeds();
    feed(s, "", &["max(preceding-sibling::o/@n)"]);
    s.run("load a.xml --feed feed.toml --max-million-visits 1")
        .exits(1)
        .says("a.xml:1: /r/o: ")
        .says("--max-million-visits");
}

#[test]
fn current_cannot_select_rows() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<r/>").write("feed.toml", "tables.t.from = '/r/o[@a = current()/@a]'");
    s.run("check a.xml --feed feed.toml").exits(2).says("cannot select the rows");
}

#[test]
fn times_and_durations_compute_as_in_xpath() {
    let cases = [
        ("xs:dateTime(@at) + xs:dayTimeDuration(@step) * 5", "2026-03-02T00:15:00+01:00"),
        ("xs:dateTime('2026-03-01 10:00') - xs:dayTimeDuration('PT0.5S')", "2026-03-01T09:59:59.5"),
        ("xs:dateTime(@at) - xs:dateTime('2026-02-28T00:00:00Z')", "P1DT22H"),
        ("xs:date(@at) + xs:dayTimeDuration('P31DT1H')", "2026-04-01"),
        ("(xs:date('2026-03-01') - xs:date('2026-02-01')) div xs:dayTimeDuration('P1D')", "28"),
        ("-xs:dayTimeDuration(@step) div 2", "-PT7M30S"),
        ("sum((xs:dayTimeDuration(@step), xs:dayTimeDuration('PT45M')))", "PT1H"),
        ("xs:dateTime(@at) = '2026-03-01T22:00:00Z'", "true"),
        ("max((xs:date('2026-01-02'), xs:date('2025-12-31')))", "2026-01-02"),
        ("xs:date(missing) + xs:dayTimeDuration(@step)", "NULL"),
        ("count(p//.) || count(p//..)", "43"),
    ];
    let s = &Sandbox::sqlite();
    feed(s, "", &cases.map(|(expression, _)| expression));
    s.write("a.xml", "<r><o at='2026-03-01T23:00+01:00' step='PT15M'><p>a<b>c</b></p></o></r>");
    s.run("load a.xml --feed feed.toml").succeeds();
    for (index, (expression, expected)) in cases.iter().enumerate() {
        assert_eq!(s.rows(&format!("select c{index} from t")), [*expected], "{expression}");
    }
    for (expression, message) in [
        ("xs:dayTimeDuration('P1M')", "whose length varies"),
        ("xs:date(@step)", "\"PT15M\" is not a valid xs:date"),
        ("xs:dateTime(@at) + @step", "does not take an xs:dateTime and a text"),
        ("xs:date(@at) + xs:dayTimeDuration('P7000000D')", "outside the years 1 to 9999"),
        ("xs:dayTimeDuration(@step) * 1e99", "outside the years 1 to 9999"),
    ] {
        feed(s, "", &[expression]);
        s.run("check a.xml --feed feed.toml").exits(1).says(message);
    }
}

#[test]
fn series_in_local_time_runs_through_a_clock_change() {
    on_each_engine(|s| {
        let at = "xs:dateTime(../@start) + xs:dayTimeDuration('PT1H') * @n";
        feed(s, "timezone = 'Europe/Berlin'", &[at]);
        s.write("a.xml", "<r start='2026-03-29T01:00:00'><o n='0'/><o n='1'/></r>");
        s.run("load a.xml --feed feed.toml").succeeds();
        assert_eq!(s.rows("select c0 from t order by 1"), ["2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+02:00"]);
    });
}

#[test]
fn record_that_is_set_aside_stays_visible_to_other_rows() {
    let s = Sandbox::sqlite();
    s.write("s.xsd", xsd::schema("<xs:element name='r'><xs:complexType><xs:sequence><xs:element name='o' maxOccurs='9'><xs:complexType>
<xs:attribute name='h'/><xs:attribute name='n' type='xs:int'/></xs:complexType></xs:element></xs:sequence></xs:complexType></xs:element>"));
    s.write("a.xml", "<r><o h='A' n='1'/>\n<o h='B' n='N/A'/>\n<o n='3'/>\n<o n='4'/></r>");
    let columns = ["preceding-sibling::o[@h][1]/@h", "count(preceding-sibling::o)", "preceding-sibling::o[1]/@n"];
    feed(&s, "xsd = 's.xsd'\nrecord = '/r/o'\non_error = 'reject-record'", &columns);
    let stored = || s.rows("select c0 || ':' || c1 || ':' || coalesce(c2, '-') from t where c0 is not null order by 1");
    s.run("load a.xml --feed feed.toml").says("reads a value on line 2, whose record is set aside");
    assert_eq!(stored(), ["B:3:3"]);
    s.run("load a.xml --feed feed.toml --retry-rejects --null-values N/A").succeeds();
    assert_eq!(stored(), ["A:1:1", "B:2:-", "B:3:3"]);

    let load_root = |expression: &str| {
        let tables = format!("tables.r = {{ from = '/r', columns.c = '{expression}' }}\ntables.o.from = '/r/o'");
        s.write("root.toml", format!("xsd = 's.xsd'\nrecord = '/r/o'\non_error = 'reject-record'\n{tables}"));
        s.run("load a.xml --feed root.toml --name root")
    };
    for expression in ["sum(o/@n)", "o[2]/@n"] {
        load_root(expression).exits(1).says("whose record is set aside");
    }
    load_root("count(o)").exits(3);
    assert_eq!(s.rows("select c from r"), ["4"]);
}
