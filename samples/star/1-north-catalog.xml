<catalog vendor="north" day="2026-01-01" kind="full">
  <product sku="BOLT"><name>Bolt</name><price>0.40</price></product>
  <product sku="NUT"><name>Nut</name><price>0.15</price></product>
</catalog>
