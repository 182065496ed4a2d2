<trips><trip no="3" paid="true" day="2026-04-03" km="1.25"><driver><name>Cy</name></driver></trip><trip no="4" paid="true" day="2026-04-04" km="3"/></trips>
