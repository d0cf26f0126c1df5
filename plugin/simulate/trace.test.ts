import { expect, test } from "bun:test";
import { parseTrace } from "./trace.ts";

test.each([
  ["a header", "second,arrivals\n0,4\n1,0\n2,1200\n"],
  ["one column", "4\n0\n1200"],
  ["mixed line endings and an exponent", "second,arrivals,note\r\n0,4,a\n1,0,b\r2,1.2E+03,c"],
  ["no header", "0,4\n1,0\n2,1200"],
  ["semicolons, CRLF and a title", "Orders;;\r\n\r\nTime (s);Messages;Note\r\n0;4;a\r\n1;0;\r\n2;1 200;b\r\n;;\r\n"],
  ["tabs and another order", "count\ttimestamp\n4\t1800000000000\n0\t1800000001000\n1200\t1800000002000\n"],
  ["quotes and decimals", '"second","arrivals"\n"0","4.0"\n"1","0,00"\n"2","1200"\n'],
  [
    "dates, newest first",
    "time,requests\n2027-03-01T10:00:02+01:00,1200\n2027-03-01 9:00:01,0\n2027-03-01T09:00:00Z,4",
  ],
])("a trace with %s", (_, text) => {
  expect(parseTrace(text).arrivals).toEqual([4, 0, 1200]);
});

test("a row is spread over the shortest gap, and a missing row is 0", () => {
  const { arrivals, startTime, notes } = parseTrace("time,arrivals\n1800000000,6\n1800000003,1\n1800000009,3\n");
  expect(arrivals).toEqual([2, 2, 2, 0, 1, 0, 0, 0, 0, 1, 1, 1]);
  expect(startTime).toBe(1_800_000_000_000);
  expect(notes).toEqual([expect.stringContaining("over 3 s")]);
});

test("--column selects the counts", () => {
  expect(parseTrace("second,count,Orders\n0,1,7\n", "orders").arrivals).toEqual([7]);
});

test.each([
  ["second,arrivals\n#DIV/0!,1\n1,1", "line 2, column 1"],
  ["", "no row of numbers"],
  ["second,jobs\n0,1", "name the column of counts with --column"],
  ["second,count,messages\n0,1,2", "several columns"],
  ['second,arrivals\n0,1\n\n1,"1,234"', 'line 4, column 2: "1,234" is not a whole number'],
  ["second,arrivals\n0,1\n1,-2", "line 3, column 2"],
  ["second,arrivals\n0,1\n1,\n", "line 3, column 2"],
  ["time,arrivals\n01/02/2027 09:00,1", "line 2, column 1"],
  ["second,arrivals\n0,1\n0,2", "lines 2 and 3 have the same time"],
  ["second,arrivals\n0,1\n99999999,2", "limit of 31 days"],
  ['second,arrivals\n0,"1', "line 2"],
])("%j is refused: %s", (text, message) => {
  expect(() => parseTrace(text)).toThrow(message);
});
