<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02">
  <BkToCstmrStmt>
    <GrpHdr>
      <MsgId>M-101</MsgId><CreDtTm>2026-03-03T05:00:00+01:00</CreDtTm>
      <MsgPgntn><PgNb>1</PgNb><LastPgInd>false</LastPgInd></MsgPgntn>
    </GrpHdr>
    <Stmt>
      <Id>2026-042</Id><CreDtTm>2026-03-03T05:00:00+01:00</CreDtTm>
      <Acct><Id><IBAN>XX00BANK0001</IBAN></Id><Ccy>EUR</Ccy></Acct>
      <Bal><Tp><CdOrPrtry><Cd>OPBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">1000.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-02</Dt></Dt></Bal>
      <Ntry>
        <Amt Ccy="EUR">238.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>
        <BookgDt><DtTm>2026-03-02T00:30:00+01:00</DtTm></BookgDt><BkTxCd/>
        <NtryDtls><TxDtls>
          <Refs><EndToEndId>E-1</EndToEndId></Refs>
          <RltdPties><Dbtr><Nm>Example Retail</Nm></Dbtr></RltdPties>
          <RmtInf><Ustrd>Invoice</Ustrd><Ustrd>A-17</Ustrd></RmtInf>
        </TxDtls></NtryDtls>
      </Ntry>
    </Stmt>
  </BkToCstmrStmt>
</Document>
