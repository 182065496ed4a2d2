<catalog vendor="north" day="2026-03-01" kind="full">
  <product sku="BOLT"><name>Bolt M8</name><price>0.40</price></product>
</catalog>
