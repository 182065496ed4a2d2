//! The built-in feeds.

use crate::harness::{Sandbox, on_each_engine, sample};

const PRESETS: [&str; 5] = ["camt", "einvoice", "pubmed", "dmarc", "junit"];

fn run_on_samples(s: &Sandbox, command: &str, preset: &str) {
    let folder = format!("{}/samples/{preset}", env!("CARGO_MANIFEST_DIR"));
    s.run_with(command, |own| own.arg(folder)).succeeds();
}

#[test]
fn preset_that_is_written_out_gives_the_same_tables() {
    let s = &Sandbox::sqlite();
    for preset in PRESETS {
        s.run(&format!("init --preset {preset} --out {preset} --unmapped ignore --empty-as-null")).succeeds();
        run_on_samples(s, &format!("replay --feed {preset}/feed.toml"), preset);
    }
}

#[test]
fn all_share_a_database_and_documents_that_are_sent_again_add_no_rows() {
    on_each_engine(|s| {
        PRESETS.iter().for_each(|preset| run_on_samples(s, &format!("load --preset {preset}"), preset));
        let counts = || s.tables().into_iter().map(|table| (s.count(&table), table)).collect::<Vec<_>>();
        let before = counts();
        PRESETS[..4].iter().for_each(|preset| run_on_samples(s, &format!("load --force --preset {preset}"), preset));
        assert_eq!(counts(), before);
        assert_eq!([s.count("statement"), s.count("party"), s.count("invoice"), s.count("article")], [3, 2, 3, 2]);
    });
}

#[test]
fn invoice_of_another_seller_or_year_does_not_replace_one_with_its_number() {
    let (s, xml) = (&Sandbox::sqlite(), sample("samples/einvoice/1-ubl-invoice.xml"));
    s.write("in/1.xml", &xml)
        .write("in/2.xml", xml.replace("FR00111", "FR00222"))
        .write("in/3.xml", xml.replace("2026", "2027"));
    s.write("in/4.xml", xml.replace("238.00", "240.00")).run("load in --preset einvoice").succeeds();
    assert_eq!(s.rows("select payable_amount from invoice order by _id"), ["240", "238", "238"]);
}

#[test]
fn preset_is_refused_beside_tables() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "preset = 'camt'\n[tables.t]\nfrom = '/r'").write("a.xml", "<r/>");
    s.run("check a.xml --feed feed.toml").exits(2).says("feed.toml:2").says("init --preset");
    s.run("check a.xml --preset camt").exits(1).says("<Document>");
}

#[test]
fn invoice_is_known_by_any_id_of_its_seller_and_without_white_space() {
    let s = &Sandbox::sqlite();
    for (file, number, seller) in [(1, "7", "111"), (2, "7", "222"), (3, " 7\n", "111")] {
        let party = format!("<Party><PartyIdentification><ID>{seller}</ID></PartyIdentification></Party>");
        let head = format!("<ID>{number}</ID><IssueDate>2026-03-01</IssueDate>");
        let seller = format!("<AccountingSupplierParty>{party}</AccountingSupplierParty>");
        s.write(&format!("in/{file}.xml"), format!("<Invoice>{head}{seller}</Invoice>"));
    }
    s.run("load in --preset einvoice").succeeds();
    assert_eq!(s.rows("select number, seller_key from invoice order by 2"), ["7|111", "7|222"]);
}

fn notification(year: &str, currency: &str, details: &str) -> String {
    let head = format!("<Id>1</Id><CreDtTm>{year}-01-02T10:00:00Z</CreDtTm><Acct><Id><IBAN>X1</IBAN></Id></Acct>");
    let entry = format!("<Amt Ccy='{currency}'>5</Amt><CdtDbtInd>CRDT</CdtDbtInd><NtryDtls>{details}</NtryDtls>");
    format!("<Document><Message><Ntfctn>{head}<Ntry>{entry}</Ntry></Ntfctn></Message></Document>")
}

#[test]
fn statement_of_another_year_or_currency_does_not_replace_one_with_its_id() {
    let s = &Sandbox::sqlite();
    s.write("in/1.xml", notification("2025", "EUR", ""))
        .write("in/2.xml", notification("2026", "EUR", ""))
        .write("in/3.xml", notification("2026", "USD", ""));
    s.run("load in --preset camt").succeeds();
    assert_eq!(s.rows("select year, currency from statement order by 1, 2"), ["2025|EUR", "2026|EUR", "2026|USD"]);
}

#[test]
fn counterparty_of_a_returned_payment_is_the_one_it_was_meant_for() {
    let s = &Sandbox::sqlite();
    let parties = "<RltdPties><Dbtr><Nm>Owner</Nm></Dbtr><Cdtr><Nm>Supplier</Nm></Cdtr></RltdPties>";
    let details = format!("<TxDtls>{parties}<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf></TxDtls>");
    s.write("a.xml", notification("2026", "EUR", &details)).run("load a.xml --preset camt").succeeds();
    assert_eq!(s.rows("select counterparty from entry_transaction"), ["Supplier"]);
}

#[test]
fn test_reports_load_whatever_their_times_and_disabled_tests_are_skipped() {
    let s = &Sandbox::sqlite();
    let times = ["1.2.3", ".", "1.234,5", "1,234.5", "0,25", ".5", "3", "1e-3", "3."];
    let cases = times.map(|time| format!("<testcase time='{time}' status='notrun'/>")).concat();
    s.write("a.xml", format!("<testsuite timestamp='0000-00-00T00:00:00'>{cases}</testsuite>"));
    s.run("load a.xml --preset junit").succeeds();
    let seconds = ["NULL", "NULL", "1234.5", "1234.5", "0.25", "0.5", "3", "0.001", "3"];
    assert_eq!(s.rows("select seconds from test_case order by _pos"), seconds);
    assert_eq!(s.rows("select distinct outcome from test_case"), ["skipped"]);
}

#[test]
fn booking_with_an_unknown_direction_is_not_taken_for_a_credit() {
    let statement =
        sample("samples/camt/1-statement-page-1.xml").replace(">DBIT<", ">DEBIT<").replace(">CRDT<", ">CREDIT<");
    Sandbox::sqlite().write("a.xml", statement).run("load a.xml --preset camt").exits(1).says("known_direction");
}

#[test]
fn file_of_another_kind_is_named() {
    let s = Sandbox::sqlite();
    s.write("order.xml", "<Document><CstmrCdtTrfInitn><MsgId>1</MsgId></CstmrCdtTrfInitn></Document>");
    s.run("load order.xml --preset camt").succeeds().says("no table takes any value of order.xml");
}

#[test]
fn column_that_is_added_to_a_preset_is_refused_with_the_way_to_do_it() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<Document/>").write("feed.toml", "preset = 'camt'\n[tables.entry.columns]\nx = 'X'");
    s.run("check a.xml --feed feed.toml").exits(2).says("xmlstage init --preset");
}

#[test]
fn test_that_googletest_has_skipped_has_not_passed() {
    let s = &Sandbox::sqlite();
    let cases = ["skipped", "completed"].map(|result| format!("<testcase status='run' result='{result}'/>")).concat();
    s.write("a.xml", format!("<testsuite time='3.'>{cases}</testsuite>")).run("load a.xml --preset junit").succeeds();
    assert_eq!(s.rows("select outcome from test_case order by _pos"), ["skipped", "passed"]);
    assert_eq!(s.rows("select seconds from test_suite"), ["3"]);
}

#[test]
fn report_with_only_properties_loads_and_names_them() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<testsuites><properties><property name='a'/><property name='b'/></properties></testsuites>");
    s.run("load a.xml --preset junit").succeeds().says("2 values are unmapped");
}

fn load_article(s: &Sandbox, article: &str, data: &str) {
    let citation = format!("<MedlineCitation><PMID>1</PMID><Article>{article}</Article></MedlineCitation>");
    s.write("a.xml", format!("<PubmedArticleSet><PubmedArticle>{citation}{data}</PubmedArticle></PubmedArticleSet>"));
    s.run("load a.xml --preset pubmed").succeeds();
}

#[test]
fn superscript_gets_a_caret_before_it() {
    let s = &Sandbox::sqlite();
    let text =
        "10<sup>6</sup> <i>x<sup><b>-</b>1</sup></i> <i>H</i><sub>2</sub><sup/>, <msup><mi>e</mi><mn>3</mn></msup>";
    load_article(
        s,
        &format!("<ArticleTitle>{text}</ArticleTitle><Abstract><AbstractText>{text}</AbstractText></Abstract>"),
        "",
    );
    assert_eq!(
        s.rows("select title from article union all select text from abstract_section"),
        ["10^6 x^-1 H2, e^3"; 2]
    );
}

#[test]
fn names_and_dois_that_are_marked_wrong_are_left_out() {
    let s = &Sandbox::sqlite();
    let doi =
        |validity: &str, text: &str| format!("<ELocationID EIdType='doi' ValidYN='{validity}'>{text}</ELocationID>");
    let authors = "<Author ValidYN='N'><LastName>Smiht</LastName></Author><Author><LastName>Smith</LastName></Author>";
    let article = format!("{}{}<AuthorList>{authors}</AuthorList>", doi("N", "10.1/wrong"), doi("Y", "10.1/right"));
    let ids = "<PubmedData><ArticleIdList><ArticleId IdType='doi'>10.1/wrong</ArticleId></ArticleIdList></PubmedData>";
    load_article(s, &article, ids);
    assert_eq!(s.rows("select doi from article"), ["10.1/right"]);
    assert_eq!(s.rows("select _pos, last_name from author"), ["1|Smith"]);
}
