<orders vendor="north">
  <order number="N-1">
    <placed>2026-01-20</placed>
    <shipTo city="Leeds" country="GB"/>
    <line no="1" sku="BOLT" quantity="100"/>
    <line no="2" sku="NUT" quantity="100"/>
  </order>
  <order number="N-2">
    <placed>2026-02-10</placed>
    <shipTo city="Köln" country="DE"/>
    <line no="1" sku="BOLT" quantity="50"/>
  </order>
</orders>
