<?xml version="1.0" encoding="UTF-8"?>
<staff company="Quillon Freight">
  <department code="OPS">
    <name>Operations</name>
    <employee staffCode="S-001">
      <role>Dispatcher</role>
      <hired>2019-04-01</hired>
      <skills>
        <skill name="routing" level="3"/>
        <skill name="customs" level="2"/>
      </skills>
    </employee>
    <employee staffCode="S-002" partTime="true">
      <role>Driver</role>
      <hired>2023-09-18</hired>
      <skills>
        <skill name="forklift" level="1"/>
      </skills>
    </employee>
  </department>
  <department code="FIN">
    <name>Finance &amp; Audit</name>
    <employee staffCode="S-003">
      <role>Controller</role>
      <hired>2021-01-11</hired>
    </employee>
  </department>
</staff>
