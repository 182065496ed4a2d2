<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08">
  <BkToCstmrStmt>
    <GrpHdr><MsgId>M-102</MsgId><CreDtTm>2026-03-03T05:00:01+01:00</CreDtTm></GrpHdr>
    <Stmt>
      <Id>2026-042</Id><StmtPgntn><PgNb>2</PgNb><LastPgInd>true</LastPgInd></StmtPgntn>
      <Acct><Id><IBAN>XX00BANK0001</IBAN></Id><Ccy>EUR</Ccy></Acct>
      <Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">537.50</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-02</Dt></Dt></Bal>
      <Ntry>
        <Amt Ccy="EUR">700.50</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts><Cd>BOOK</Cd></Sts>
        <BookgDt><Dt>2026-03-02</Dt></BookgDt><BkTxCd/>
        <NtryDtls>
          <TxDtls>
            <Amt Ccy="EUR">650.00</Amt>
            <RltdPties><Cdtr><Pty><Nm>Sample Estates</Nm></Pty></Cdtr></RltdPties>
            <RmtInf><Ustrd>Rent March</Ustrd></RmtInf>
          </TxDtls>
          <TxDtls>
            <Amt Ccy="EUR">50.50</Amt>
            <RltdPties><Cdtr><Pty><Nm>Demo Power</Nm></Pty></Cdtr></RltdPties>
            <RmtInf>
              <Strd>
                <RfrdDocInf><Tp><CdOrPrtry><Cd>CINV</Cd></CdOrPrtry></Tp><Nb>P-88</Nb><RltdDt>2026-02-20</RltdDt></RfrdDocInf>
                <RfrdDocAmt>
                  <DuePyblAmt Ccy="EUR">42.00</DuePyblAmt>
                  <DscntApldAmt><Amt Ccy="EUR">1.50</Amt></DscntApldAmt>
                  <DscntApldAmt><Amt Ccy="EUR">0.50</Amt></DscntApldAmt>
                  <RmtdAmt Ccy="EUR">40.00</RmtdAmt>
                </RfrdDocAmt>
                <CdtrRefInf><Tp><CdOrPrtry><Cd>SCOR</Cd></CdOrPrtry></Tp><Ref>RF001234</Ref></CdtrRefInf>
              </Strd>
              <Strd>
                <RfrdDocInf><Nb>P-89</Nb></RfrdDocInf>
                <RfrdDocAmt><RmtdAmt Ccy="EUR">10.50</RmtdAmt></RfrdDocAmt>
                <AddtlRmtInf>Meter rent</AddtlRmtInf>
              </Strd>
            </RmtInf>
          </TxDtls>
        </NtryDtls>
      </Ntry>
    </Stmt>
  </BkToCstmrStmt>
</Document>
