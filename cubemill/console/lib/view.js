// A view of a table: its look-ups, filters, groups, measures, sort and chart. It is kept in the page's address, and
// becomes a query or the definition of a dataset.

import { withQuery } from "./api.js";
import { dataHref } from "./catalog.js";
import { OWN_CONDITION, expressionOf } from "./filters.js";
import { ZONE } from "./format.js";
import { inOrder, isSame } from "./json.js";
import { listOf } from "./read-options.js";

export const GRAINS = ["day", "week", "month", "quarter", "year"];
const FILE_COLUMN = { name: "_file_id", type: "bigint" };

// Each kind of measure, with its label and what its column is called by default.
export const MEASURES = {
  sum: { label: "Sum", name: (column) => column },
  count: { label: "Count of rows", name: () => "rows" },
  percent: { label: "Percentage", name: (column) => `${column}_percentage` },
  avg: { label: "Average", name: (column) => `average_${column}` },
  median: { label: "Median", name: (column) => `median_${column}` },
  min: { label: "Lowest", name: (column) => `lowest_${column}` },
  max: { label: "Highest", name: (column) => `highest_${column}` },
  count_distinct: { label: "Count of different values", name: (column) => `${column}_count` },
  formula: { label: "Formula of other measures", name: () => "result" },
};

const emptyView = () => ({ joins: [], filters: [], groups: [], measures: [], sort: [], chart: {}, yearStarts: 1 });

export const isSummary = (view) => view.groups.length > 0 || view.measures.length > 0;
export const namesOf = (columns) => columns.map((column) => column.name);
export const zoneOf = (spec) => spec.timezone ?? ZONE;

export function viewOfAddress(query) {
  try {
    return { ...emptyView(), ...JSON.parse(query.get("view")) };
  } catch {
    throw new Error("This address has been cut short or changed, so its filters cannot be read.");
  }
}

export function viewHref(name, view) {
  const given = Object.entries(view).filter(([key, value]) => !isSame(value, emptyView()[key]));
  return withQuery(dataHref(name), { view: given.length ? JSON.stringify(Object.fromEntries(given)) : null });
}

export const rowsOfFileHref = (file) =>
  viewHref(file.ingestion_name, { filters: [{ column: FILE_COLUMN.name, test: "is", value: String(file.pid) }] });

const dimensionOf = (join, specs) => specs.find((spec) => spec.name.toLowerCase() === join.dimension.toLowerCase());

/** The table's own columns, and then those that its joins bring. */
export function columnsOf(spec, joins, specs) {
  const all = [spec, ...joins.map((join) => dimensionOf(join, specs))].flatMap((each) => each?.columns ?? []);
  return all.filter((column, index) => all.findIndex((each) => each.name === column.name) === index);
}

/** The further joins that the columns' names allow. They keep rows with no match, so that totals stay whole. */
export function possibleJoins(spec, joins, specs) {
  const available = columnsOf(spec, joins, specs);
  const isAvailable = (column) => available.some((each) => each.name === column.name && each.type === column.type);
  const joined = joins.map((join) => dimensionOf(join, specs));
  const dimensions = specs.filter((each) => each.kind === "dimension" && each !== spec && !joined.includes(each));
  return dimensions.flatMap((dimension) => {
    const keyColumns = dimension.columns.filter((column) => dimension.key.includes(column.field));
    const using = keyColumns.length ? keyColumns : dimension.columns.filter(isAvailable);
    const fits = using.length > 0 && using.length < dimension.columns.length && using.every(isAvailable);
    return fits ? [{ dimension: dimension.name, using: namesOf(using), unmatched: "keep" }] : [];
  });
}

export function conditionOf(filter, columns) {
  return expressionOf(filter, [...columns, FILE_COLUMN].find((column) => column.name === filter.column)?.type);
}

/** A list of codes may be longer than an expression can be, so a query gives it as a list. */
function queryConditionOf(filter, columns) {
  const isOfText = columns.some((column) => column.name === filter.column && column.type === "text");
  if (!isOfText || filter.test !== "is one of") return conditionOf(filter, columns);
  return { column: filter.column, operator: "in", value: listOf(filter.value) };
}

/** The query for a view's rows. `columns` are from `columnsOf`. */
export function queryOf(spec, view, columns) {
  const where = view.filters.map((each) => queryConditionOf(each, columns));
  const summary = isSummary(view) ? summaryOf(view) : {};
  const names = isSummary(view) ? [...view.groups.map(groupName), ...Object.keys(summary.measures)] : namesOf(columns);
  const isShown = ({ column }) => names.some((name) => name.toLowerCase() === column);
  const sort = view.sort.filter(isShown);
  return { name: spec.id, join: view.joins, where, ...summary, sort, timezone: view.timezone ?? zoneOf(spec) };
}

/** The definition of a dataset that holds a view's summary. */
export function datasetOf(spec, view, columns) {
  const ofFile = view.filters.find((each) => each.column === FILE_COLUMN.name);
  if (ofFile) {
    throw new Error(`A dataset sums up every file. Remove the filter “file is ${ofFile.value}”, and save it again.`);
  }
  const conditions = view.filters.map((each) => conditionOf(each, columns));
  return {
    from: spec.name,
    join: view.joins,
    where: conditions.length > 1 ? conditions.map((each) => `(${each})`).join(" and ") : conditions[0],
    ...summaryOf(view),
    timezone: columns.some((column) => column.type === "timestamptz") ? (view.timezone ?? zoneOf(spec)) : undefined,
  };
}

const groupName = ({ column, grain }) => grain || column;

function summaryOf({ groups, measures, yearStarts }) {
  const defined = new Map();
  const define = (name, measure) => {
    const isClash = defined.has(name) && !isSame(defined.get(name), measure);
    if (isClash) throw new Error(`Two measures are called ${name}. Give one of them another name.`);
    defined.set(name, measure);
    return name;
  };
  // A percentage is of two sums, which become measures too.
  const sumOf = (column) =>
    [...defined.keys()].find((name) => defined.get(name).sum === column) ?? define(column, { sum: column });
  const argumentOf = ({ kind, column, whole, formula }) => {
    if (kind === "count") return "*";
    if (kind === "percent") return [sumOf(column), sumOf(whole)];
    return kind === "formula" ? formula : column;
  };
  const finished = measures.filter((measure) => measure.kind !== "formula" || measure.formula);
  for (const measure of finished.length ? finished : [{ kind: "count" }]) {
    const name = measure.name?.trim() || MEASURES[measure.kind].name(measure.column);
    define(name, { [measure.kind]: argumentOf(measure) });
  }
  return {
    group_by: groups.map(({ column, grain }) => (grain ? { [grain]: column } : column)),
    measures: inOrder([...defined]),
    year_starts: yearStarts,
  };
}

/** The view that a dataset's document stands for, or null if it says more than a view can. */
export function viewOfDataset({ from, timezone }, document) {
  const { join = [], where, group_by: groups = [], measures, year_starts: yearStarts = 1 } = document;
  if (typeof from !== "string" || !measures || (where != null && typeof where !== "string")) return null;
  const view = {
    joins: join,
    filters: where ? [{ test: OWN_CONDITION, value: where }] : [],
    groups: groups.map(groupOfDocument),
    measures: Object.entries(measures).map(([name, measure]) => measureOfDocument(name, measure, measures)),
    yearStarts,
    timezone,
  };
  return [...view.groups, ...view.measures].includes(null) ? null : view;
}

function groupOfDocument(group) {
  if (typeof group === "string") return { column: group };
  const [[grain, column], ...others] = Object.entries(group);
  return GRAINS.includes(grain) && others.length === 0 ? { column, grain } : null;
}

function measureOfDocument(name, measure, all) {
  const [[kind, argument], ...others] = Object.entries(measure);
  if (!Object.hasOwn(MEASURES, kind) || others.length > 0) return null;
  if (kind === "count") return argument === "*" ? { name, kind } : null;
  if (kind === "formula") return { name, kind, formula: argument };
  if (kind !== "percent") return { name, kind, column: argument };
  const earlier = Object.keys(all).slice(0, Object.keys(all).indexOf(name));
  const [column, whole] = argument.map((part) => earlier.includes(part) && all[part].sum);
  return column && whole ? { name, kind, column, whole } : null;
}
