<Invoice>
  <ID>SB-2</ID><IssueDate>2026-04-01</IssueDate><InvoiceTypeCode>389</InvoiceTypeCode>
  <DocumentCurrencyCode>EUR</DocumentCurrencyCode>
  <AccountingSupplierParty><Party><PartyLegalEntity><RegistrationName>Example Orchard</RegistrationName></PartyLegalEntity></Party></AccountingSupplierParty>
  <AccountingCustomerParty><Party><PartyLegalEntity><RegistrationName>Example Press</RegistrationName></PartyLegalEntity></Party></AccountingCustomerParty>
  <LegalMonetaryTotal><PayableAmount currencyID="EUR">75.00</PayableAmount></LegalMonetaryTotal>
  <InvoiceLine><ID>1</ID><LineExtensionAmount currencyID="EUR">75.00</LineExtensionAmount><Item><Name>Apples</Name></Item></InvoiceLine>
</Invoice>
