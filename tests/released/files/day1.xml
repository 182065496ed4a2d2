<shop vendor="north">
  <item sku="a" price="9.90" changed="2026-03-01T10:00:00.25+01:00" unit="kg"><place city="Köln"/><part>lid</part></item>
  <item sku="b" price="0.1234567890123456789" unit="kg"><place city="Leeds"/></item>
  <item sku="gone" price="1"/>
  <event seq="1">step 1</event>
  <event seq="2">step 2</event>
</shop>
