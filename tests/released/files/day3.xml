<shop vendor="north">
  <item sku="c" price="3" unit="m"/>
</shop>
