<stock><bin code="a" amount="10"/><bin code="c" amount="3"/><bin code="d" amount="4"/></stock>
