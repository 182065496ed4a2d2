<trips><trip no="1" paid="true" day="2026-04-01" km="12.5"><driver><name>Ana</name></driver></trip><trip no="2" paid="false" day="2026-04-02" km="7"><driver><name>Bo</name></driver></trip></trips>
