<catalog vendor="south" day="2026-01-15" kind="full">
  <product sku="HOOK"><name>Hook</name><price>2.50</price></product>
</catalog>
