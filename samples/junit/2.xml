<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="cart" tests="2" timestamp="2026-03-03T02:00:00">
  <testcase name="adds" classname="cart" time="0.31"/>
  <testcase name="pays" classname="cart" time="2.5"/>
</testsuite>
