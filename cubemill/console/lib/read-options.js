// Reading options, between the form in which the service takes them and the form in which they are edited.

import { asText } from "./json.js";
import { inPlainWords } from "./plain-words.js";
import { plainReason } from "./reasons.js";

// Each option's label, and either an example or the values to choose from.
export const OPTIONS = {
  sheet: ["Sheet", "March, or *"],
  header_row: ["Header row", "3; 0 if none"],
  data_row: ["First row of data", "5"],
  date_format: ["Date format", "%d/%m/%Y"],
  decimal: ["Decimal mark", [[".", "Point"], [",", "Comma"], ["by_column", "Each column's own"]]],
  percent: ["85% is stored as", [["points", "85"], ["fraction", "0.85"]]],
  timezone: ["Timezone", "Asia/Kolkata"],
  null_values: ["Words for an empty cell", "NA, -"],
  encoding: ["Encoding", "cp1252"],
  delimiter: ["Separator", ";"],
  quote: ["Quote mark", "none"],
  member: ["Member of a zip file", "north.csv"],
  record_path: ["List of records", "data.rows"],
  max_invalid: ["Limit on rejected rows", "10, or 0.05"],
};
const CELL = /^[A-Z]{1,3}[1-9][0-9]{0,3}$/i;
const NUMBERS = ["header_row", "data_row", "max_invalid"];
const LISTS = ["null_values", "fill_down"];

export const isBlank = (value) => value == null || value === "";
export const listOf = (value) => (typeof value === "string" ? splitAtCommas(value) : (value ?? []));
const splitAtCommas = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);

/** Each mapping becomes a list of objects, one for each line of the form. */
export function editableOptions(options = {}) {
  const { columns = {}, values = {}, cells = {}, map = {}, unpivot = {}, quote, ...others } = options;
  return {
    ...others,
    quote: quote === "" ? "none" : quote,
    unpivot: { ...unpivot },
    columns: Object.entries(columns).map(([header, field]) => ({ header, field })),
    values: Object.entries(values).map(([field, value]) => ({ field, value })),
    cells: Object.entries(cells).map(([field, cell]) => ({ field, cell })),
    map: Object.entries(map).flatMap(([field, words]) =>
      Object.entries(words).map(([word, value]) => ({ field, word, value }))),
  };
}

/** The reverse of `editableOptions`. Blank options and unfinished lines are left out. */
export function givenOptions({ columns, values, cells, map, unpivot, ...others }) {
  const wrongCell = cells.find(({ cell }) => cell && !CELL.test(cell));
  if (wrongCell) throw new Error(`'${wrongCell.cell}' is not a cell's address, as B2 is.`);
  const orNull = (value) => (isBlank(value) ? null : value);
  const wordsByField = Map.groupBy(map.filter((each) => each.field && each.word), (each) => each.field);
  const mappings = {
    columns: columns.filter((each) => each.header != null).map((each) => [each.header, orNull(each.field)]),
    values: values.filter((each) => each.field).map((each) => [each.field, orNull(each.value)]),
    cells: cells.filter((each) => each.field && each.cell).map((each) => [each.field, each.cell]),
    map: [...wordsByField].map(([field, words]) =>
      [field, Object.fromEntries(words.map((each) => [each.word, orNull(each.value)]))]),
    unpivot: unpivot.names_to && unpivot.values_to ? Object.entries(unpivot) : [],
  };
  const filledOthers = Object.entries(others).filter(([, value]) => !isBlank(value));
  const filledMappings = Object.entries(mappings).filter(([, pairs]) => pairs.length > 0);
  return Object.fromEntries([
    ...filledOthers.map(([name, value]) => [name, typed(name, value)]),
    ...filledMappings.map(([name, pairs]) => [name, Object.fromEntries(pairs)]),
  ]);
}

function typed(name, value) {
  if (LISTS.includes(name)) return listOf(value);
  if (!NUMBERS.includes(name) || typeof value !== "string") return value;
  const numbers = splitAtCommas(value).map(Number);
  if (numbers.length === 0 || numbers.some(Number.isNaN)) throw new Error(`“${OPTIONS[name][0]}” must be a number.`);
  return numbers.length > 1 ? numbers : numbers[0];
}

/** Throws the error again, with each option that it names called by its label. */
export function rethrowWithLabels(error) {
  const labels = Object.entries(OPTIONS).flatMap(([name, [label]]) => [[name, label], [`read.${name}`, label]]);
  error.message = plainReason(inPlainWords(error.message, Object.fromEntries(labels)));
  throw error;
}

/** The options as the fields of an upload's form. */
export const asFormFields = (options) =>
  Object.fromEntries(Object.entries(options).map(([name, value]) => [name, asText(value)]));

/** Editable options in which each field has its new name. `newNames` has null for a field that is left out. */
export function withFieldsRenamed(options, newNames) {
  const renamed = (field) => (newNames.has(field) ? newNames.get(field) : field);
  const lines = (list) => list.map((each) => ({ ...each, field: renamed(each.field) }));
  return {
    ...options,
    fill_down: options.fill_down && listOf(options.fill_down).map(renamed).filter(Boolean),
    unpivot: { names_to: renamed(options.unpivot.names_to), values_to: renamed(options.unpivot.values_to) },
    columns: lines(options.columns),
    values: lines(options.values),
    cells: lines(options.cells),
    map: lines(options.map),
  };
}
