<catalog vendor="north" day="2026-02-01" kind="update">
  <product sku="BOLT"><price>0.45</price></product>
</catalog>
