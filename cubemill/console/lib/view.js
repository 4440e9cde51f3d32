// A view of a table: its look-ups, filters, groups, measures, sort and chart. It is kept in the page's address, and
// becomes a query or the definition of a dataset.

import { withQuery } from "./api.js";
import { dataHref } from "./catalog.js";
import { OWN_CONDITION, expressionOf } from "./filters.js";
import { ZONE } from "./format.js";
import { inOrder } from "./json.js";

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
export const zoneOf = (spec) => spec.timezone ?? ZONE;

export function viewOfAddress(query) {
  try {
    return { ...emptyView(), ...JSON.parse(query.get("view")) };
  } catch {
    throw new Error("This address has been cut short or changed, so its filters cannot be read.");
  }
}

export function viewHref(name, view) {
  const given = Object.entries(view).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(emptyView()[key]));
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

/** The further joins that can be made by the columns' names. They keep rows with no match, so that totals stay whole. */
export function possibleJoins(spec, joins, specs) {
  const available = columnsOf(spec, joins, specs);
  const isAvailable = (column) => available.some((each) => each.name === column.name && each.type === column.type);
  const joined = joins.map((join) => dimensionOf(join, specs));
  return specs.filter((each) => each.kind === "dimension" && each !== spec && !joined.includes(each)).flatMap((dimension) => {
    const keyColumns = dimension.columns.filter((column) => dimension.key.includes(column.field));
    const using = keyColumns.length ? keyColumns : dimension.columns.filter(isAvailable);
    const fits = using.length > 0 && using.length < dimension.columns.length && using.every(isAvailable);
    return fits ? [{ dimension: dimension.name, using: using.map((column) => column.name), unmatched: "keep" }] : [];
  });
}

export function conditionOf(filter, columns) {
  return expressionOf(filter, [...columns, FILE_COLUMN].find((column) => column.name === filter.column)?.type);
}

/** The query for a view's rows. `columns` are from `columnsOf`. */
export function queryOf(spec, view, columns) {
  const query = { name: spec.id, join: view.joins, where: view.filters.map((each) => conditionOf(each, columns)), timezone: zoneOf(spec) };
  const summary = isSummary(view) ? summaryOf(view) : {};
  const names = isSummary(view) ? [...view.groups.map(groupName), ...Object.keys(summary.measures)] : columns.map(({ name }) => name);
  const isShown = ({ column }) => names.some((name) => name.toLowerCase() === column);
  return { ...query, ...summary, sort: view.sort.filter(isShown) };
}

/** The definition of a dataset that holds a view's summary. */
export function datasetOf(spec, view, columns) {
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
    const isClash = defined.has(name) && JSON.stringify(defined.get(name)) !== JSON.stringify(measure);
    if (isClash) throw new Error(`Two measures are called ${name}. Give one of them another name.`);
    defined.set(name, measure);
    return name;
  };
  const sumOf = (column) => [...defined].find(([, measure]) => measure.sum === column)?.[0] ?? define(column, { sum: column });
  for (const { kind, column, whole, formula, name } of measures.length ? measures : [{ kind: "count" }]) {
    if (kind === "formula" && !formula) continue;
    const argument = { count: () => "*", formula: () => formula, percent: () => [sumOf(column), sumOf(whole)] }[kind]?.();
    define(name?.trim() || MEASURES[kind].name(column), { [kind]: argument ?? column });
  }
  return {
    group_by: groups.map(({ column, grain }) => (grain ? { [grain]: column } : column)),
    measures: inOrder([...defined]),
    year_starts: yearStarts,
  };
}

/** The view that a dataset's document stands for, or null if it says more than a view can. */
export function viewOfDataset({ from, join = [], where, group_by: groups = [], measures, year_starts: yearStarts = 1, timezone }) {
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
