<orders vendor="south">
  <order number="S-1">
    <placed>2026-02-10</placed>
    <shipTo city="Leeds" country="GB"/>
    <line no="1" sku="HOOK" quantity="8"/>
  </order>
</orders>
