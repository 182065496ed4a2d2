<stock><bin code="a" amount="1"/><bin code="b" amount="2"/><bin code="c" amount="3"/></stock>
