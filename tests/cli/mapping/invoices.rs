//! The preset `einvoice`: which documents are one, and what their totals are.

use super::feed_of_release;
use crate::harness::{Sandbox, on_each_engine};

const STORED: &str = "select payable_amount, kind from invoice order by 1";

/// All have one number and one seller.
fn ubl(code: u32, buyer: &str, amount: u32, more: &str) -> String {
    let party = |name: &str| format!("<Party><PartyName><Name>{name}</Name></PartyName></Party>");
    format!(
        "<Invoice><ID>7</ID><IssueDate>2026-03-01</IssueDate><InvoiceTypeCode>{code}</InvoiceTypeCode>{more}\
         <AccountingSupplierParty>{}</AccountingSupplierParty><AccountingCustomerParty>{}</AccountingCustomerParty>\
         <LegalMonetaryTotal><PayableAmount currencyID='EUR'>{amount}</PayableAmount></LegalMonetaryTotal>\
         <InvoiceLine><ID>{amount}</ID></InvoiceLine></Invoice>",
        party("Farm"),
        party(buyer)
    )
}

fn cii(code: u32, buyer: &str, amount: u32, settlement: &str, totals: &str) -> String {
    format!(
        "<CrossIndustryInvoice><ExchangedDocument><ID>7</ID><TypeCode>{code}</TypeCode>\
         <IssueDateTime><DateTimeString>20260301</DateTimeString></IssueDateTime></ExchangedDocument><T>\
         <ApplicableHeaderTradeAgreement><SellerTradeParty><Name>Farm</Name></SellerTradeParty>\
         <BuyerTradeParty><Name>{buyer}</Name></BuyerTradeParty></ApplicableHeaderTradeAgreement>\
         <ApplicableHeaderTradeSettlement>{settlement}<InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>\
         <SpecifiedTradeSettlementHeaderMonetarySummation>{totals}<DuePayableAmount>{amount}</DuePayableAmount>\
         </SpecifiedTradeSettlementHeaderMonetarySummation></ApplicableHeaderTradeSettlement></T></CrossIndustryInvoice>"
    )
}

fn load(s: &Sandbox, files: &[String], flags: &str) {
    let names: Vec<String> = (0..files.len()).map(|index| format!("{index}.xml")).collect();
    names.iter().zip(files).for_each(|(name, xml)| _ = s.write(name, xml));
    s.run(&format!("load {} {flags}", names.join(" "))).succeeds();
}

#[test]
fn self_billed_invoice_is_numbered_by_its_buyer_in_either_syntax() {
    on_each_engine(|s| {
        let own = [ubl(380, "Shop", 1, ""), ubl(389, "Shop", 2, ""), ubl(389, "Mill", 3, ""), ubl(502, "Mill", 4, "")];
        load(s, &own, "--preset einvoice");
        load(
            s,
            &[cii(389, "Mill", 30, "", ""), cii(384, "Dairy", 10, "", ""), cii(503, "Shop", 5, "", "")],
            "--preset einvoice",
        );
        assert_eq!(s.rows(STORED), ["2|invoice", "4|credit_note", "5|credit_note", "10|invoice", "30|invoice"]);
    });
}

#[test]
fn tax_totals_in_the_currency_of_the_invoice_add_up() {
    let total = |(currency, amount): &(&str, &str)| format!("<TaxAmount currencyID='{currency}'>{amount}</TaxAmount>");
    let tax_currency = "<TaxCurrencyCode>EUR</TaxCurrencyCode>";
    for (head, totals, expected) in [
        ("", &[("GBP", "9"), ("EUR", "1.10"), ("EUR", "2")][..], "3.1"),
        ("", &[("EUR", "2"), ("EUR", "2")], "4"),
        (tax_currency, &[("EUR", "2"), ("EUR", "2.00")], "2"),
        ("", &[], "NULL"),
    ] {
        let s = &Sandbox::sqlite();
        let in_ubl: String = totals.iter().map(|one| format!("<TaxTotal>{}</TaxTotal>", total(one))).collect();
        let in_ubl = format!("<DocumentCurrencyCode>EUR</DocumentCurrencyCode>{head}{in_ubl}");
        let in_cii = totals.iter().map(total).collect::<String>().replace("TaxAmount", "TaxTotalAmount");
        load(s, &[ubl(380, "Shop", 1, &in_ubl), cii(381, "Shop", 1, head, &in_cii)], "--preset einvoice");
        assert_eq!(s.rows("select tax_amount from invoice"), [expected; 2], "{totals:?}");
    }
}

#[test]
fn copy_of_an_old_file_undoes_no_correction_in_load_watch_or_convert() {
    let s = &Sandbox::sqlite();
    let old = ubl(380, "Shop", 1, "");
    s.write("in/1.xml", &old).write("in/2.xml", ubl(380, "Shop", 2, "")).write("in/3.xml", &old);
    for command in ["convert in --out out", "load in", "watch in --once --settle 0s"] {
        s.run(&format!("{command} --preset einvoice --json")).succeeds().reports("files.2.status", "skipped");
    }
    assert_eq!(s.rows(STORED), ["2|invoice"]);
    s.write("copy.xml", &old).run("load copy.xml --preset einvoice --repeats auto").succeeds();
    assert_eq!(s.rows(STORED), ["1|invoice"]);
}

fn load_as_released(s: &Sandbox, files: &[String]) {
    let feed = feed_of_release("einvoice", "invoice", "numbered_by").replace("'502', '503', ", "");
    load(s.write("old.toml", feed), files, "--feed old.toml");
}

#[test]
fn invoice_that_was_stored_under_the_former_key_is_known_again() {
    for (stored, sent, kind) in [
        (380, 380, "invoice"),
        (380, 384, "invoice"),
        (389, 389, "invoice"),
        (389, 471, "invoice"),
        (261, 261, "credit_note"),
        (502, 502, "credit_note"),
        (503, 503, "credit_note"),
    ] {
        let s = &Sandbox::sqlite();
        load_as_released(s, &[ubl(stored, "Shop", 1, "")]);
        load(s, &[ubl(sent, "Shop", 2, ""), ubl(sent, "Shop", 3, "")], "--preset einvoice");
        assert_eq!(s.rows(STORED), [format!("3|{kind}")], "{stored} {sent}");
        assert_eq!(s.rows("select line_id from invoice_line"), ["3"]);
    }
}

#[test]
fn invoice_that_was_stored_under_the_former_key_is_not_taken_for_another() {
    for (stored, sent, buyer) in
        [(380, 389, "Shop"), (389, 380, "Shop"), (389, 389, "Mill"), (503, 380, "Shop"), (389, 502, "Shop")]
    {
        let s = &Sandbox::sqlite();
        load_as_released(s, &[ubl(stored, "Shop", 1, "")]);
        load(s, &[ubl(sent, buyer, 2, "")], "--preset einvoice");
        assert_eq!(s.rows("select payable_amount from invoice order by 1"), ["1", "2"], "{stored} {sent}");
    }
}
