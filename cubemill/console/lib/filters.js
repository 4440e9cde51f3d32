// A filter is {column, test, value}. This turns it into an expression, which a query and a dataset both take.

import { listOf } from "./read-options.js";

export const OWN_CONDITION = "meets the condition"; // its value is an expression, and it has no column

const NUMBER = /^-?[0-9]+(\.[0-9]+)?$/;
const PERIOD = /^([0-9]{4})(?:-([0-9]{1,2})(?:-([0-9]{1,2}))?)?$/;
const TIME = /^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}/;
const BOOLEANS = new Map([["yes", "true"], ["true", "true"], ["no", "false"], ["false", "false"]]);

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const text = (value) => `'${value.replaceAll("'", "''")}'`;
const withoutWildcards = (value) => value.replace(/[\\%_]/g, "\\$&");

// Each test is given the expression that is tested, and the ranges of the values that were typed.
const oneOf = (subject, ranges) => {
  const areSingleValues = ranges.every(({ first, last }) => first === last);
  if (areSingleValues) return `${subject} in (${ranges.map((range) => range.first).join(", ")})`;
  return ranges.map(({ first, last }) => `${subject} between ${first} and ${last}`).join(" or ");
};
const noneOf = (subject, ranges) => `not (${oneOf(subject, ranges)}) or ${subject} is null`;
const EQUALITIES = { "is": oneOf, "is not": noneOf, "is one of": oneOf, "is none of": noneOf };
const COMPARISONS = {
  "is at least": (subject, [{ first }]) => `${subject} >= ${first}`,
  "is at most": (subject, [{ last }]) => `${subject} <= ${last}`,
  "is above": (subject, [{ last }]) => `${subject} > ${last}`,
  "is below": (subject, [{ first }]) => `${subject} < ${first}`,
};
const EMPTINESS = { "is empty": "is null", "is not empty": "is not null" };

export const takesValue = (test) => !Object.hasOwn(EMPTINESS, test);
export const takesList = (test) => test.endsWith(" of");

export function testsFor(type) {
  if (type === "jsonb") return Object.keys(EMPTINESS);
  if (type === "boolean") return ["is", "is not", ...Object.keys(EMPTINESS)];
  const contains = type === "text" ? ["contains"] : [];
  return [...Object.keys(EQUALITIES), ...contains, ...Object.keys(COMPARISONS), ...Object.keys(EMPTINESS)];
}

export const filterInWords = ({ column, test, value }) =>
  test === OWN_CONDITION ? value : `${column === "_file_id" ? "file" : column} ${test} ${value ?? ""}`.trim();

/** Throws if the value does not suit the column's type. */
export function expressionOf({ column, test, value }, type) {
  if (test === OWN_CONDITION) return value;
  if (!takesValue(test)) return `${quoted(column)} ${EMPTINESS[test]}`;
  if (test === "contains") return `lower(${quoted(column)}) like ${text(`%${withoutWildcards(value.toLowerCase())}%`)}`;
  const values = takesList(test) ? listOf(value) : [value.trim()];
  if (values.length === 0) throw new Error("Give the values with commas between them.");
  const comparesDays = type === "date" || (type === "timestamptz" && !values.every((each) => TIME.test(each)));
  const subject = comparesDays ? `cast(${quoted(column)} as date)` : quoted(column);
  const ranges = values.map((each) => (comparesDays ? daysOf(each) : exactly(literalOf(each, type))));
  return (EQUALITIES[test] ?? COMPARISONS[test])(subject, ranges);
}

const exactly = (literal) => ({ first: literal, last: literal });

function literalOf(value, type) {
  if (type === "bigint" || type === "numeric") {
    if (!NUMBER.test(value)) throw new Error(`'${value}' is not a number.`);
    return value;
  }
  if (type !== "boolean") return text(value);
  if (!BOOLEANS.has(value.toLowerCase())) throw new Error(`'${value}' is neither yes nor no.`);
  return BOOLEANS.get(value.toLowerCase());
}

/** The first and the last day of a year, a month or a day. */
function daysOf(value) {
  const [, year, month, day] = value.match(PERIOD) ?? [];
  const iso = (...numbers) => [year, ...numbers.map((each) => String(each).padStart(2, "0"))].join("-");
  const lastMonth = Number(month ?? 12);
  const lastDay = new Date(Date.UTC(year, lastMonth, 0)).getUTCDate();
  const isReal = year && lastMonth >= 1 && lastMonth <= 12 && Number(day ?? 1) >= 1 && Number(day ?? 1) <= lastDay;
  if (!isReal) throw new Error(`'${value}' is not a day, a month or a year, as 2025-03-14, 2025-03 and 2025 are.`);
  return { first: text(iso(month ?? 1, day ?? 1)), last: text(iso(lastMonth, day ?? lastDay)) };
}
