<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt>
  <GrpHdr><MsgId>M-S1</MsgId><CreDtTm>2026-04-07T06:00:00Z</CreDtTm></GrpHdr>
  <Stmt>
    <Id>S1</Id><CreDtTm>2026-04-07T06:00:00Z</CreDtTm>
    <Acct><Id><IBAN>XX00BANK0007</IBAN></Id><Svcr><FinInstnId><BIC>BANKXX11</BIC></FinInstnId></Svcr></Acct>
    <Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">500.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-04-06</Dt></Dt></Bal>
    <Ntry>
      <Amt Ccy="EUR">12.50</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>
      <NtryDtls><TxDtls><Refs><EndToEndId>E-S1</EndToEndId></Refs></TxDtls></NtryDtls>
    </Ntry>
  </Stmt>
</BkToCstmrStmt></Document>
