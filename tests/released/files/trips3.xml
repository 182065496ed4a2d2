<trips><trip no="5a" paid="partly" day="2026-04-05" km="2"/><trip no="6" paid="true" day="2026-04-06" km="9"/></trips>
