//! The presets guide's query for paid invoices, on the kinds of payment that its samples lack.

use super::block;
use super::reader::use_default_dialect;
use crate::harness::{on_each_engine, sample};

fn document(root: &str, number: &str, amount: &str, more: &str) -> String {
    format!(
        "<{root}><ID>{number}</ID><IssueDate>2026-03-01</IssueDate><DocumentCurrencyCode>EUR</DocumentCurrencyCode>\
         {more}<AccountingSupplierParty><Party><PartyName><Name>Us</Name></PartyName></Party></AccountingSupplierParty>\
         <LegalMonetaryTotal><PayableAmount>{amount}</PayableAmount></LegalMonetaryTotal></{root}>"
    )
}

fn entry(amount: &str, direction: &str, remittance: &str) -> String {
    format!(
        "<Ntry><Amt Ccy='EUR'>{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd><Sts>BOOK</Sts>\
         <NtryDtls><TxDtls><RmtInf>{remittance}</RmtInf></TxDtls></NtryDtls></Ntry>"
    )
}

fn itemised(kind: &str, number: &str, amount: &str) -> String {
    format!(
        "<Strd><RfrdDocInf><Tp><CdOrPrtry><Cd>{kind}</Cd></CdOrPrtry></Tp><Nb>{number}</Nb></RfrdDocInf>\
         <RfrdDocAmt><RmtdAmt Ccy='EUR'>{amount}</RmtdAmt></RfrdDocAmt></Strd>"
    )
}

#[test]
fn structured_references_credit_notes_and_returns_are_counted() {
    let by_reference = "<PaymentMeans><PaymentID>RF03</PaymentID></PaymentMeans>";
    let credits_first =
        "<BillingReference><InvoiceDocumentReference><ID>R1</ID></InvoiceDocumentReference></BillingReference>";
    let documents = [
        document("Invoice", "R1", "100", ""),
        document("Invoice", "R2", "200", ""),
        document("Invoice", "R3", "300", by_reference),
        document("Invoice", "R4", "400", ""),
        document("Invoice", "R40", "50", ""),
        document("CreditNote", "R2", "10", credits_first),
    ];
    let entries = [
        entry(
            "290",
            "CRDT",
            &[itemised("CINV", "R1", "100"), itemised("CINV", "R2", "200"), itemised("CREN", "R2", "10")].concat(),
        ),
        entry("200", "DBIT", &itemised("CINV", "R2", "200")),
        entry("300", "CRDT", "<Ustrd>R3</Ustrd><Strd><CdtrRefInf><Ref>RF03</Ref></CdtrRefInf></Strd>"),
        entry("50", "CRDT", "<Ustrd>thanks for R40</Ustrd>"),
    ];
    let statement = format!(
        "<Document><BkToCstmrStmt><GrpHdr><CreDtTm>2026-03-05T00:00:00Z</CreDtTm></GrpHdr><Stmt><Id>1</Id>\
         <Acct><Id><IBAN>XX01</IBAN></Id><Ccy>EUR</Ccy></Acct>{}</Stmt></BkToCstmrStmt></Document>",
        entries.concat()
    );
    let guide = sample("docs/guides/presets.md");
    on_each_engine(|s| {
        for (index, xml) in documents.iter().enumerate() {
            s.write(&format!("invoices/{index}.xml"), xml);
        }
        s.run("load invoices --preset einvoice").succeeds();
        s.write("statement.xml", &statement).run("load statement.xml --preset camt").succeeds();
        use_default_dialect(s);
        assert_eq!(
            s.rows(block(&guide, "sql", "AS credited")),
            ["R1|100|10|100", "R2|200|0|0", "R3|300|0|300", "R4|400|0|0", "R40|50|0|50"]
        );
    });
}
