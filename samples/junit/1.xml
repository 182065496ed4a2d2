<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nightly">
  <testsuite name="cart" tests="3" timestamp="2026-03-02T02:00:00">
    <testcase name="adds" classname="cart" time="0.25"/>
    <testcase name="pays" classname="cart" time="1,200.5"><failure message="timed out">no answer</failure></testcase>
    <testsuite name="coupons"><testcase name="expires" classname="cart" time="1e-3"><skipped/></testcase></testsuite>
  </testsuite>
</testsuites>
