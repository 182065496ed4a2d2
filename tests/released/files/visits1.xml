<visits><visit no="1" day="01.04.26" seen="01.04.2026 10:00" fee="9,90"/></visits>
