//! A large bank statement with an XSD for it, and many invoices.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;

use crate::Result;

const CAMT: &str = "urn:iso:std:iso:20022:tech:xsd:camt.053.001.02";
const INVOICE: &str = include_str!("../../samples/einvoice/1-ubl-invoice.xml");

/// One statement, whose entries take about 1,000 bytes each.
pub fn write_statement(path: &Path, entries: u64) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(
        out,
        "<Document xmlns='{CAMT}'><BkToCstmrStmt><GrpHdr><MsgId>M1</MsgId></GrpHdr>
<Stmt><Id>S1</Id><Acct><Id><IBAN>XX00BANK0001</IBAN></Id><Ccy>EUR</Ccy></Acct>"
    )?;
    for number in 0..entries {
        let (amount, day) = (format!("{}.{:02}", number % 9000, number % 100), 1 + number % 28);
        let (direction, party) = if number % 3 == 0 { ("DBIT", "Cdtr") } else { ("CRDT", "Dbtr") };
        let account = number % 5000;
        writeln!(
            out,
            "    <Ntry>
      <Amt Ccy='EUR'>{amount}</Amt>
      <CdtDbtInd>{direction}</CdtDbtInd>
      <Sts>BOOK</Sts>
      <BookgDt><Dt>2026-03-{day:02}</Dt></BookgDt>
      <ValDt><Dt>2026-03-{day:02}</Dt></ValDt>
      <AcctSvcrRef>2026030000{number:010}</AcctSvcrRef>
      <BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>RCDT</Cd><SubFmlyCd>ESCT</SubFmlyCd></Fmly></Domn></BkTxCd>
      <NtryDtls>
        <TxDtls>
          <Refs><EndToEndId>E2E-{number:012}</EndToEndId><TxId>TX-{number:012}</TxId></Refs>
          <AmtDtls><TxAmt><Amt Ccy='EUR'>{amount}</Amt></TxAmt></AmtDtls>
          <RltdPties>
            <{party}><Nm>Trading company number {account}</Nm></{party}>
            <{party}Acct><Id><IBAN>XX00BANK{account:014}</IBAN></Id></{party}Acct>
          </RltdPties>
          <RmtInf>
            <Ustrd>Invoice {number} of the delivery in March, less the agreed discount</Ustrd>
            <Ustrd>Customer {account}, thank you for your order</Ustrd>
          </RmtInf>
        </TxDtls>
      </NtryDtls>
    </Ntry>"
        )?;
    }
    writeln!(out, "</Stmt></BkToCstmrStmt></Document>")?;
    Ok(out.flush()?)
}

/// Declares just what [`write_statement`] writes.
pub fn statement_xsd() -> String {
    let group = |name: &str, children: &[&str]| {
        let most = if matches!(name, "Stmt" | "Ntry" | "NtryDtls" | "TxDtls") { "unbounded" } else { "1" };
        let content = format!("<xs:complexType><xs:sequence>{}</xs:sequence></xs:complexType>", children.concat());
        format!("<xs:element name='{name}' minOccurs='0' maxOccurs='{most}'>{content}</xs:element>\n")
    };
    let simple = |name: &str, kind: &str| format!("<xs:element name='{name}' type='{kind}'/>");
    let text = |name: &str| simple(name, "Text");
    let (amount, day, id) = (simple("Amt", "Amount"), simple("Dt", "xs:date"), group("Id", &[&simple("IBAN", "Iban")]));
    let party = |role: &str| group(role, &[&text("Nm")]) + &group(&format!("{role}Acct"), &[&id]);
    let transaction = [
        group("Refs", &[&text("EndToEndId"), &text("TxId")]),
        group("AmtDtls", &[&group("TxAmt", &[&amount])]),
        group("RltdPties", &[&party("Dbtr"), &party("Cdtr")]),
        group("RmtInf", &["<xs:element name='Ustrd' type='Text' maxOccurs='unbounded'/>"]),
    ];
    let entry = [
        amount + &text("CdtDbtInd") + &text("Sts"),
        group("BookgDt", &[&day]) + &group("ValDt", &[&day]) + &text("AcctSvcrRef"),
        group("BkTxCd", &[&group("Domn", &[&text("Cd"), &group("Fmly", &[&text("Cd"), &text("SubFmlyCd")])])]),
        group("NtryDtls", &[&group("TxDtls", &[&transaction.concat()])]),
    ];
    let statement =
        group("Stmt", &[&text("Id"), &group("Acct", &[&id, &text("Ccy")]), &group("Ntry", &[&entry.concat()])]);
    let message = group("BkToCstmrStmt", &[&group("GrpHdr", &[&text("MsgId")]), &statement]);
    format!(
        "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns='{CAMT}' targetNamespace='{CAMT}' elementFormDefault='qualified'>
<xs:element name='Document'><xs:complexType><xs:sequence>{message}</xs:sequence></xs:complexType></xs:element>
<xs:simpleType name='Text'><xs:restriction base='xs:string'><xs:maxLength value='140'/></xs:restriction></xs:simpleType>
<xs:simpleType name='Iban'><xs:restriction base='xs:string'><xs:pattern value='[A-Z]{{2}}[0-9]{{2}}[A-Z0-9]{{1,30}}'/></xs:restriction></xs:simpleType>
<xs:complexType name='Amount'><xs:simpleContent><xs:extension base='xs:decimal'><xs:attribute name='Ccy' type='Text'/></xs:extension></xs:simpleContent></xs:complexType>
</xs:schema>"
    )
}

/// Invoices of about 9 KB, as the files of `invoices/` and as the members of `invoices.zip`.
pub fn write_invoices(folder: &Path, count: u64) -> Result<()> {
    let start = INVOICE.find("  <cac:InvoiceLine>").ok_or("the sample has no line")?;
    let lines = INVOICE[start..].replace("</Invoice>\n", "").repeat(30);
    let mut archive = zip::ZipWriter::new(File::create(folder.join("invoices.zip"))?);
    fs::create_dir_all(folder.join("invoices"))?;
    for number in 0..count {
        let head =
            INVOICE[..start].replace("A-17", &format!("A-{number}")).replace("FR00111", &format!("FR{}", number % 50));
        let (name, xml) = (format!("{number}.xml"), format!("{head}{lines}</Invoice>\n"));
        fs::write(folder.join("invoices").join(&name), &xml)?;
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(xml.as_bytes())?;
    }
    Ok(archive.finish().map(drop)?)
}
