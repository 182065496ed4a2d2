<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.054.001.01">
  <BkToCstmrDbtCdtNtfctnV01>
    <GrpHdr><MsgId>M-103</MsgId><CreDtTm>2026-03-04T10:00:00Z</CreDtTm></GrpHdr>
    <Ntfctn>
      <Id>N-7</Id><Acct><Id><PrtryAcct><Id>007</Id></PrtryAcct></Id></Acct>
      <Ntry>
        <Amt Ccy="EUR">50.50</Amt><CdtDbtInd>CRDT</CdtDbtInd><RvslInd>true</RvslInd><Sts>PDNG</Sts><BkTxCd/>
        <TxDtls>
          <RltdPties><Cdtr><Nm>Demo Power</Nm></Cdtr></RltdPties>
          <RmtInf><Strd>
            <RfrdDocInf><RfrdDocTp><Cd>CINV</Cd></RfrdDocTp><RfrdDocNb>P-88</RfrdDocNb></RfrdDocInf>
            <RfrdDocRltdDt>2026-02-20</RfrdDocRltdDt>
            <RfrdDocAmt><DscntApldAmt Ccy="EUR">2.00</DscntApldAmt></RfrdDocAmt>
            <RfrdDocAmt><RmtdAmt Ccy="EUR">40.00</RmtdAmt></RfrdDocAmt>
          </Strd></RmtInf>
        </TxDtls>
      </Ntry>
    </Ntfctn>
  </BkToCstmrDbtCdtNtfctnV01>
</Document>
