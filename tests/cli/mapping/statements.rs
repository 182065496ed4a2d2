//! The preset `camt`: which statement wins, and what its amounts are.

use super::feed_of_release;
use crate::harness::{Engine, Sandbox, on_each_engine};

const IBAN: &str = "<Id><IBAN>XX00BANK1</IBAN></Id><Ccy>EUR</Ccy>";
const AMOUNTS: &str = "select amount from entry order by 1";

fn entry(amount: u32, details: &str) -> String {
    format!("<Ntry><Amt Ccy='EUR'>{amount}</Amt><CdtDbtInd>CRDT</CdtDbtInd>{details}</Ntry>")
}

fn message(header: &str, account: &str, content: &str) -> String {
    format!(
        "<Document><M><GrpHdr>{header}</GrpHdr><Stmt><Id>S1</Id><Acct>{account}</Acct>{content}</Stmt></M></Document>"
    )
}

/// A page with one entry. Its times are on 2 March, and the first is the statement's own.
fn page(account: &str, number: u32, of: u32, times: [Option<&str>; 2], amount: u32) -> String {
    let [created, sent] =
        times.map(|time| time.map(|time| format!("<CreDtTm>2026-03-02T{time}Z</CreDtTm>")).unwrap_or_default());
    let header = format!("{sent}<MsgPgntn><PgNb>{number}</PgNb><LastPgInd>{}</LastPgInd></MsgPgntn>", number == of);
    message(&header, account, &(created + &entry(amount, "<NtryDtls><TxDtls/></NtryDtls>")))
}

fn local_account(bank: &str) -> String {
    format!("<Id><Othr><Id>123</Id></Othr></Id><Ccy>EUR</Ccy><Svcr><FinInstnId>{bank}</FinInstnId></Svcr>")
}

fn load(s: &Sandbox, files: &[&String], flags: &str) {
    let names: Vec<String> = (0..files.len()).map(|index| format!("{index}.xml")).collect();
    names.iter().zip(files).for_each(|(name, xml)| _ = s.write(name, xml));
    s.run(&format!("load {} {flags}", names.join(" "))).succeeds();
}

/// All orders of some items.
fn permutations<T: Copy>(items: &[T]) -> Vec<Vec<T>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |index: usize| {
        let rest = [&items[..index], &items[index + 1..]].concat();
        permutations(&rest).into_iter().map(move |tail| [vec![items[index]], tail].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

/// Each order is that of a statement with an account of its own, and all are loaded in one run.
fn assert_any_order_gives(s: &Sandbox, pages: &[String], amounts: &[u32]) {
    let orders = permutations(&pages.iter().collect::<Vec<_>>());
    for (account, order) in orders.iter().enumerate() {
        for (index, xml) in order.iter().enumerate() {
            s.write(&format!("in/{account}-{index}.xml"), xml.replace("BANK1", &format!("BANK{account}")));
        }
    }
    s.run("load in --preset camt").succeeds();
    let expected: Vec<String> = amounts.iter().map(|amount| format!("{amount}|{}", orders.len())).collect();
    assert_eq!(s.rows("select amount, count(*) from entry group by amount order by 1"), expected);
    assert_eq!([s.count("statement"), s.count("entry_transaction")], [amounts.len() * orders.len(); 2]);
}

#[test]
fn newer_statement_wins_with_all_its_pages_in_any_order() {
    let pages = [
        page(IBAN, 1, 3, [Some("10:00:00"), None], 1),
        page(IBAN, 3, 3, [Some("10:00:04"), None], 3),
        page(IBAN, 1, 2, [Some("10:05:02"), None], 10),
        page(IBAN, 2, 2, [Some("10:05:00"), None], 20),
    ];
    on_each_engine(|s| assert_any_order_gives(s, &pages[usize::from(s.engine != Engine::Sqlite)..], &[10, 20]));
}

#[test]
fn time_of_the_message_decides_where_that_of_the_statement_does_not() {
    for created in [None, Some("09:00:00")] {
        let pages = [
            page(IBAN, 1, 1, [created, Some("10:00:00")], 1),
            page(IBAN, 1, 2, [created, Some("11:00:00")], 10),
            page(IBAN, 2, 2, [created, Some("15:00:00")], 20),
        ];
        assert_any_order_gives(&Sandbox::sqlite(), &pages, &[10, 20]);
    }
}

#[test]
fn first_page_of_a_much_newer_statement_replaces_all_older_ones_and_can_be_undone() {
    on_each_engine(|s| {
        let old = [2, 3].map(|number| page(IBAN, number, 4, [Some("10:00:00"), None], number));
        load(s, &[&old[0], &old[1]], "--preset camt");
        s.write("new.xml", page(IBAN, 1, 4, [Some("18:00:00"), None], 30));
        s.run("load new.xml --preset camt --dry-run --json").succeeds().reports("tables.entry.deleted", 2);
        s.run("load new.xml --preset camt --json").succeeds().reports("tables.statement.deleted", 2);
        assert_eq!(s.rows(AMOUNTS), ["30"]);
        s.run("undo 3").succeeds();
        assert_eq!(s.rows(AMOUNTS), ["2", "3"]);
    });
}

#[test]
fn later_page_may_be_made_hours_after_the_first() {
    let pages = [page(IBAN, 1, 2, [Some("10:00:00"), None], 1), page(IBAN, 2, 2, [Some("18:00:00"), None], 2)];
    assert_any_order_gives(&Sandbox::sqlite(), &pages, &[1, 2]);
}

#[test]
fn editions_in_one_file_give_only_the_newer() {
    let s = &Sandbox::sqlite();
    let old = page(IBAN, 2, 2, [Some("10:00:00"), None], 2);
    load(s, &[&old], "--preset camt");
    load(s, &[&(page(IBAN, 1, 1, [Some("10:01:00"), None], 10) + &old)], "--preset camt --multi-document");
    assert_eq!(s.rows(AMOUNTS), ["10"]);
}

#[test]
fn bank_tells_accounts_apart_unless_they_have_an_iban() {
    let s = &Sandbox::sqlite();
    let member =
        |id: &str| format!("<ClrSysMmbId><ClrSysId><Cd>USABA</Cd></ClrSysId><MmbId>{id}</MmbId></ClrSysMmbId>");
    let banks =
        ["<BIC>AAAAUS33</BIC>", "<BICFI>AAAAUS33XXX</BICFI><Nm>A</Nm>", &member("1"), &member("2"), "<Nm>B</Nm>"];
    let mut accounts = banks.map(local_account).to_vec();
    accounts.extend([IBAN.to_owned(), format!("{IBAN}<Svcr><FinInstnId><BIC>AAAAUS33</BIC></FinInstnId></Svcr>")]);
    let files: Vec<String> = accounts
        .iter()
        .zip(1..)
        .map(|(account, amount)| page(account, 1, 1, [Some("10:00:00"), None], amount))
        .collect();
    load(s, &files.iter().collect::<Vec<_>>(), "--preset camt");
    assert_eq!(s.rows("select bank from statement order by _id"), ["AAAAUS33", "1", "2", "B", ""]);
    assert_eq!(s.rows(AMOUNTS), ["2", "3", "4", "5", "7"]);
}

#[test]
fn balances_are_in_the_currency_of_the_statement() {
    let s = &Sandbox::sqlite();
    let balance = |(code, currency, amount): (&str, &str, u32)| {
        format!("<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp><Amt Ccy='{currency}'>{amount}</Amt></Bal>")
    };
    let balances = [("OPBD", "USD", 1), ("PRCD", "EUR", 2), ("CLBD", "USD", 3), ("CLBD", "EUR", 4), ("CLBD", "CHF", 5)];
    let files = [IBAN, "<Id><IBAN>X2</IBAN></Id>"].map(|account| message("", account, &balances.map(balance).concat()));
    load(s, &[&files[0], &files[1]], "--preset camt");
    let found = s.rows("select currency, opening_balance, closing_balance from statement order by 1");
    assert_eq!(found, ["EUR|2|4", "USD|1|3"]);
    assert_eq!(s.count("balance"), 10);
}

#[test]
fn transaction_takes_the_amount_of_its_entry_only_if_it_is_the_whole_entry() {
    let s = &Sandbox::sqlite();
    let details = [
        "<NtryDtls><TxDtls/></NtryDtls>",
        "<NtryDtls><Btch><NbOfTxs>1</NbOfTxs></Btch><TxDtls/></NtryDtls>",
        "<NtryDtls><Btch><NbOfTxs>3</NbOfTxs></Btch><TxDtls/></NtryDtls>",
        "<Btch><NbOfTxs>3</NbOfTxs></Btch><TxDtls/>",
        "<NtryDtls><Btch><PmtInfId>P</PmtInfId></Btch><TxDtls/></NtryDtls>",
        "<NtryDtls><Btch><NbOfTxs>1</NbOfTxs></Btch></NtryDtls><NtryDtls><TxDtls/></NtryDtls>",
        "<NtryDtls><Btch><NbOfTxs>3</NbOfTxs></Btch><TxDtls><Amt Ccy='EUR'>4</Amt></TxDtls></NtryDtls>",
    ];
    load(s, &[&message("", IBAN, &details.map(|details| entry(9, details)).concat())], "--preset camt");
    let amounts = s.rows("select amount from entry_transaction order by _parent_id");
    assert_eq!(amounts, ["9", "9", "NULL", "NULL", "NULL", "NULL", "4"]);
}

#[test]
fn statements_that_were_stored_without_their_bank_are_known_again() {
    on_each_engine(|s| {
        let [first, other] = ["<BIC>AAAAUS33</BIC>", "<BIC>BBBBUS33</BIC>"].map(local_account);
        let at = |time: &'static str| [Some(time), None];
        s.write("old.toml", feed_of_release("camt", "statement", "bank"));
        let stored = [page(&first, 1, 2, at("10:00:00"), 1), page(&first, 2, 2, at("10:00:00"), 2)];
        let with_iban = page(IBAN, 1, 1, at("10:00:00"), 3);
        load(s, &[&stored[0], &stored[1], &with_iban], "--feed old.toml");
        let ids = s.rows("select _id from statement where page = 1 order by 1");

        load(s, &[&page(&other, 1, 1, at("11:00:00"), 4), &page(&first, 1, 1, at("09:00:00"), 5)], "--preset camt");
        assert_eq!(s.rows(AMOUNTS), ["1", "2", "3", "4"]);
        load(s, &[&with_iban, &page(&first, 1, 1, at("10:01:00"), 6)], "--preset camt --force");
        assert_eq!(s.rows(AMOUNTS), ["3", "4", "6"]);
        assert_eq!(s.rows("select bank from statement order by _id"), ["AAAAUS33", "", "BBBBUS33"]);
        assert_eq!(s.rows("select _id from statement order by 1")[..2], ids);
        assert_eq!(s.count("entry_transaction"), 3);

        s.run("undo 4 --and-later").succeeds();
        assert_eq!(s.rows(AMOUNTS), ["1", "2", "3"]);
        assert_eq!(s.rows("select distinct bank from statement"), ["NULL"]);
    });
}

#[test]
fn pages_are_refused_without_what_they_need() {
    let s = &Sandbox::sqlite();
    let columns =
        "columns = { k = '@k', n = { path = '@n', type = 'integer' }, z = { path = '@z', type = 'boolean' } }";
    for (keys, reason) in [
        ("key = ['k', 'n']\npages = { number = 'n', last = 'z' }", "a version"),
        ("key = 'k'\nversion = 'n'\npages = { number = 'n', last = 'z' }", "the key must have"),
        ("key = ['k', 'n']\nversion = 'n'\npages = { number = 'n', last = 'k' }", "boolean"),
        ("key = ['k', 'n']\nversion = 'n'\npages = { number = 'n', last = 'z', within = '1h' }", "timestamp"),
    ] {
        s.write("feed.toml", format!("[tables.t]\nfrom = '/r'\nmode = 'upsert'\n{columns}\n{keys}"));
        s.write("a.xml", "<r k='1' n='1' z='true'/>").run("load a.xml --feed feed.toml").exits(2).says(reason);
    }
}
