//! What an expression gives, and how a wrong one is refused.

use proptest::collection::vec;
use proptest::sample::select;

use super::load;
use crate::harness::{Sandbox, for_seeded_cases, on_each_engine, xsd};

const XML: &str = "<r xmlns:g='urn:g' v='top'><h>head</h>
<i k='7' g:k='8'><a>1.10</a><a>2.2</a><a>-3</a><t> Salt  &amp; <b x='1'>water</b> é</t><g:a>9</g:a><e/>
<key>A</key><val>x</val><key>B</key><val>y</val></i><z>tail</z></r>";

fn feed(s: &Sandbox, expressions: &[&str]) {
    let column = |(index, text): (usize, &&str)| format!("c{index} = {}\n", serde_json::to_string(text).unwrap());
    let columns: String = expressions.iter().enumerate().map(column).collect();
    s.write(
        "feed.toml",
        format!("[namespaces]\ng = 'urn:g'\n[tables.t]\nfrom = '/r/i'\n[tables.t.columns]\n{columns}"),
    );
}

#[test]
fn expressions_give_what_xpath_says() {
    let cases = [
        ("sum(a)", "0.3"),
        ("a[1] * 3 - 0.3", "3"),
        ("a[2] div 8", "0.275"),
        ("round(100 * a[1] div 3, 2)", "36.67"),
        ("round(-2.5) || round(2.5) || round(1250, -2)", "-231300"),
        ("abs(min(a)) + max(a)", "5.2"),
        ("99999999999999999999.1 + 1e-2", "99999999999999999999.11"),
        ("-missing", "NULL"),
        ("sum(missing)", "0"),
        ("a[last()]", "-3"),
        ("a[. > 0][position() = 2]", "2.2"),
        ("count(a) || count(g:a) || count(@*)", "312"),
        ("@k || @g:k", "78"),
        ("(missing, e, 'none')[. != ''][1]", "none"),
        ("string-join((key | val)[position() < 4], '')", "AxB"),
        ("string-join((val, key), '')", "xyAB"),
        ("key[. = 'B']/following-sibling::*[1]", "y"),
        ("val[2]/preceding-sibling::key[2]", "A"),
        ("ancestor::r/@v || ../h || /r/z", "topheadtail"),
        ("t", " Salt  &amp; <b x='1'>water</b> é"),
        ("normalize-space(t)", "Salt & water é"),
        ("string-join(t/text(), '|')", " Salt  & | é"),
        ("serialize(.//b)", "<b x='1'>water</b>"),
        ("name(g:a) || local-name(g:a) || namespace-uri(g:a)", "g:aaurn:g"),
        ("substring('héllo', 2, 3) || substring('abc', 0, 2) || string-length('é')", "élla1"),
        ("substring-before('a=b=c', '=') || substring-after('a=b=c', '=')", "ab=c"),
        ("translate('1.234,5', ',.', '.') * 2", "2469"),
        ("upper-case('ß') || lower-case('É')", "SSé"),
        (r"replace('2026-03', '^(\d+)-(\d+?)$', '$2/$1\$')", "03/2026$"),
        ("matches('ABC', '^a[a-z-[c]]', 'i') and not(matches(key[1], val[1]))", "true"),
        ("contains(t, 'wat') and starts-with(@k, '7') and ends-with(@k, '8')", "false"),
        ("a = 2.20 and a != 2.2 and not(a = '2.20')", "true"),
        ("if (exists(e) and empty(missing)) then 'it''s' else ()", "it's"),
    ];
    let s = &Sandbox::sqlite();
    feed(s, &cases.map(|(expression, _)| expression));
    load(s, XML).succeeds();
    for (index, (expression, expected)) in cases.iter().enumerate() {
        assert_eq!(s.rows(&format!("select c{index} from t")), [*expected], "{expression}");
    }
}

#[test]
fn failure_while_evaluating_is_a_located_problem_in_load_and_check() {
    let cases = [
        ("key[1] + 1", "\"A\" is not a number"),
        ("a | key", "matches 5 times"),
        ("upper-case(key)", "several items"),
        ("a[1] div 3", "does not end"),
        ("1 div (@k - 7)", "division by zero"),
        ("matches('a', concat('(', @k))", "never closed"),
        ("1e1999 * 1e1999 * 1e1999", "limit of 2000 digits"),
    ];
    for (expression, message) in cases {
        let s = &Sandbox::sqlite();
        feed(s, &[expression]);
        load(s, XML).exits(1).says("a.xml:2: ").says(message).says("for t.c0");
        s.run("check a.xml --feed feed.toml").exits(1).says("a.xml:2: ").says(message);
    }
}

#[test]
fn wrong_expression_is_refused_with_its_line_and_place() {
    let cases = [
        ("a + ", "expected at the end (at character 5"),
        ("strnig(a)", "did you mean \"string\""),
        ("tokenize(a)", "tokenize() is not supported"),
        ("a mod 2", "\"mod\" is not supported (at character 3"),
        ("for $x in a return $x", "\"for\" is not supported"),
        ("following::a", "following:: is not supported"),
        ("substring(a)", "takes 2 or 3 arguments"),
        ("x:a", "the prefix x"),
        ("'open", "never closed"),
        ("a | 1", "| joins nodes"),
        (r"replace(a, '(a)\1', '')", "back-reference"),
        ("replace(a, 'a*', '')", "empty text"),
        (&"(".repeat(5000), "limit of 50 levels"),
        (&format!("{}1", "1+".repeat(5000)), "limit of 300"),
        (&format!("{}a", "(a|b)/".repeat(40)), "limit of 2000 routes"),
    ];
    let s = &Sandbox::sqlite();
    for (expression, message) in cases {
        feed(s, &[expression]);
        load(s, XML).exits(2).says("feed.toml:6: c0: ").says(message);
    }
    assert!(s.tables().is_empty());
}

#[test]
fn expression_past_the_memory_limit_names_it() {
    let s = &Sandbox::sqlite();
    feed(s, &["string-join(a, t)"]);
    s.write("a.xml", format!("<r><i><t>{}</t>{}</i></r>", "x".repeat(100_000), "<a/>".repeat(20)));
    s.run("check a.xml --feed feed.toml --max-expression-mib 1").exits(1).says("1 MiB").says("--max-expression-mib");
}

#[test]
fn no_string_of_tokens_ends_in_a_panic() {
    let tokens: Vec<&str> = "a i t * @k @* . .. / // [ ] ( ) , | || = != < - + div and or if then else 1 0.5 'x' '' text() \
        ancestor:: following-sibling:: preceding-sibling:: g: é $ : :: \" string( count( sum( last() position() serialize( \
        name( round( substring( matches( replace( translate( min( [1] [last()] /r /r/i"
        .split(' ')
        .collect();
    let s = &Sandbox::sqlite();
    s.write("a.xml", XML);
    for_seeded_cases(150, (vec(select(tokens), 1..7), select(&["", " "][..])), |(tokens, space)| {
        let expression = tokens.join(space);
        let closed = expression.clone()
            + &")".repeat(expression.matches('(').count().saturating_sub(expression.matches(')').count()));
        feed(s, &[&closed]);
        let outcome =
            s.run_with("check a.xml --feed feed.toml", |command| command.arg(format!("--ignore=/r/{closed}")));
        for outcome in [outcome, s.run("check a.xml --feed feed.toml")] {
            assert!(matches!(outcome.status, Some(0..=2)), "{closed}\n{outcome}");
            outcome.never_says("panicked").never_says("internal error");
        }
    });
}

#[test]
fn nodes_keep_their_xsd_type_and_casts_read_days_mail_dates_and_bytes() {
    on_each_engine(|s| {
        let element =
            |(name, kind): (&str, &str)| format!(r#"<xs:element name="{name}" type="xs:{kind}" minOccurs="0"/>"#);
        let kinds = [
            ("n", "int"),
            ("m", "int"),
            ("at", "dateTime"),
            ("mail", "string"),
            ("hex", "hexBinary"),
            ("b", "base64Binary"),
        ];
        let content = xsd::sequence(&kinds.map(element).concat());
        s.write(
            "a.xsd",
            xsd::schema(&format!(r#"<xs:element name="r"><xs:complexType>{content}</xs:complexType></xs:element>"#)),
        );
        let feed = "xsd = 'a.xsd'\n[tables.t]\nfrom = '/r'\n[tables.t.columns]
            number = 'm | n'
            sent = '(n, at)[1]'
            day = { path = 'at', type = 'date' }
            mail = { path = 'mail', type = 'timestamp', format = ['%d.%m.%Y', 'rfc2822'] }
            hex = { path = 'hex', type = 'binary' }
            b = { path = 'b', type = 'binary' }";
        let xml = "<r><n>007</n><at>2026-03-02T00:30:00+01:00</at><mail>Mon, 2 Mar 2026 18:30 -0500</mail>
            <hex>00fF</hex><b>AP\n8=</b></r>";
        load(s.write("feed.toml", feed), xml).succeeds();
        assert_eq!(
            s.rows("select number, sent, day, mail, hex, b from t"),
            ["7|007|2026-03-02|2026-03-02 23:30:00|00ff|00ff"]
        );
        load(s.write("feed.toml", feed.replace("(n, at)", "(n, mial)")), xml).exits(2).says("did you mean \"mail\"");
    });
}

#[test]
fn mail_date_in_an_unknown_zone_is_not_read_as_utc() {
    let s = &Sandbox::sqlite();
    let feed = "[tables.t]\nfrom = '/r'\ncolumns.sent = { path = '@sent', type = 'timestamp', format = 'rfc2822' }";
    s.write("feed.toml", feed);
    for zone in ["GMT", "pdt", "+0200 (CEST)"] {
        s.write("a.xml", format!("<r sent='Tue, 7 Jul 2026 23:00:00 {zone}'/>"));
        s.run("check a.xml --feed feed.toml").succeeds();
    }
    s.write("a.xml", "<r sent='Tue, 7 Jul 2026 23:00:00 CEST'/>");
    s.run("check a.xml --feed feed.toml").exits(1).says("no zone \"CEST\"");
}
