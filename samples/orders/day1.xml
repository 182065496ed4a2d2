<?xml version="1.0" encoding="UTF-8"?>
<!-- Three orders, whose customers and addresses recur. -->
<orders vendor="FERROVANE">
  <order number="A-1001" placed="2026-05-04T09:15:00+02:00">
    <status>open</status>
    <customer code="C-100"><name>Brückenfeld Werkzeug GmbH</name></customer>
    <shipTo><street>Werftstraße 12</street><city>Köln</city><postalCode>50667</postalCode><country>DE</country></shipTo>
    <billTo><street>Werftstraße 12</street><city>Köln</city><postalCode>50667</postalCode><country>DE</country></billTo>
    <lines>
      <line no="1"><sku>BOLT-M8</sku><quantity>200</quantity><price currency="EUR">0.35</price></line>
      <line no="2"><sku>WRENCH-13</sku><quantity>2</quantity><price currency="EUR">14.90</price></line>
    </lines>
  </order>
  <order number="A-1002" placed="2026-05-04T10:40:00Z">
    <status>open</status>
    <customer code="C-200"><name>Tarn &amp; Fell Supplies</name></customer>
    <shipTo><street>4 Canal Wharf</street><city>Leeds</city><postalCode>LS11 5PS</postalCode><country>GB</country></shipTo>
    <lines>
      <line no="1"><sku>ROPE-20M</sku><quantity>5</quantity><price currency="GBP">22.50</price></line>
    </lines>
  </order>
  <order number="A-1003" placed="2026-05-04T16:05:00+02:00">
    <status>open</status>
    <customer code="C-100"><name>Brückenfeld Werkzeug GmbH</name></customer>
    <shipTo><street>Am Speicher 3</street><city>Dresden</city><postalCode>01067</postalCode><country>DE</country></shipTo>
    <billTo><street>Werftstraße 12</street><city>Köln</city><postalCode>50667</postalCode><country>DE</country></billTo>
    <note>Freight is free above 100 €</note>
    <lines>
      <line no="1"><sku>VICE-125</sku><quantity>1</quantity><price currency="EUR">119.00</price></line>
    </lines>
  </order>
</orders>
