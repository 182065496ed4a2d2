<shop vendor="north">
  <item sku="a" price="10.50" changed="2026-03-01T10:00:00.25+01:00" unit="kg"><place city="Köln"/><part>lid</part><part>jar</part></item>
  <item sku="b" price="0.1234567890123456789" unit="kg"><place city="Leeds"/></item>
  <item sku="d" price="4"/>
  <event seq="3">step 3</event>
  <event seq="4">step 4</event>
</shop>
