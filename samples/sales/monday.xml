<sales>
  <sale number="S-1"><total>19.90</total><shipTo city="Leeds" country="GB"/></sale>
  <sale number="S-2"><total>7.25</total><shipTo city="Leeds" country="GB"/></sale>
</sales>
