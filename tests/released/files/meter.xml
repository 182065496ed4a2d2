<meter><reading n="1"/><reading n="2"/><reading n="3"/><reading n="4"/><reading n="5"/></meter>
