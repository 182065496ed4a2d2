<?xml version="1.0" encoding="UTF-8"?>
<feedback xmlns="urn:ietf:params:xml:ns:dmarc-2.0">
  <report_metadata>
    <org_name>example.org</org_name><email>reports@example.org</email><report_id>1</report_id>
    <date_range><begin>1772409600</begin><end>1772495999</end></date_range>
  </report_metadata>
  <policy_published><domain>example.com</domain><p>none</p></policy_published>
  <record>
    <row>
      <source_ip>198.51.100.7</source_ip><count>4</count>
      <policy_evaluated><disposition>none</disposition><dkim>Fail</dkim><spf>fail</spf></policy_evaluated>
    </row>
    <identifiers><header_from>example.com</header_from></identifiers>
    <auth_results><dkim><domain>example.com</domain><result>Fail</result></dkim><spf><domain>example.org</domain><result>softfail</result></spf></auth_results>
  </record>
</feedback>
