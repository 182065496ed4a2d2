<visits><visit no="1" day="01.04.26" seen="01.04.2026 10:00" fee="9,90"/><visit no="2" day="31.12.99" seen="02.04.2026 00:30" fee="0,05"/></visits>
