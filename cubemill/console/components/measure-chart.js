// A chart of one measure over all the rows that pass the filters. It is drawn from all of them, or not at all.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, isNumeric } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { namesOf } from "../lib/view.js";
import { cellText } from "./cells.js";
import { barChart } from "./charts.js";
import { dropDown, optionsOf } from "./controls.js";
import { empty, field, hint, row } from "./widgets.js";

const MAX_BARS = 500;
const MAX_SORT_KEYS = 8;
const EACH_ROW = "";

/**
 * `choice` is {measure, by}, which the controls write into before they announce a change. `table` describes the
 * query's result: {query, style, isLabel(column), canSum(name), isSummary, sumsByDefault}.
 */
export async function measureChart(choice, table) {
  const { columns } = await post("query", { ...table.query, sort: [], limit: 1 });
  const measures = columns.filter((column) => isNumeric(column) && !table.isLabel(column));
  const labels = columns.filter((column) => !measures.includes(column) && column.type !== "jsonb");
  if (measures.length === 0) return hint("There are no numbers here to chart. Summarise the rows to count them.");
  const sumOptions = table.isSummary ? [] : labels.map(({ name }) => [name, `Sum by ${name}`]);
  const bars = [[EACH_ROW, "Each row"], ...sumOptions];
  if (!namesOf(measures).includes(choice.measure)) choice.measure = measures.at(-1).name;
  if (!bars.some(([name]) => name === choice.by)) choice.by = (table.sumsByDefault && sumOptions[0]?.[0]) || EACH_ROW;
  const measure = measures.find(({ name }) => name === choice.measure);
  const by = labels.find(({ name }) => name === choice.by);
  return [
    row(
      field("Measure", dropDown(choice, "measure", optionsOf(namesOf(measures)), { id: "chart-measure" })),
      bars.length > 1 && field("Bars", dropDown(choice, "by", bars, { id: "chart-bars" }))),
    h("div", by ? await sumsChart(table, measure, by) : await rowsChart(table, measure, labels)),
  ];
}

async function rowsChart({ query, style }, measure, labels) {
  const sort = query.sort.length ? query.sort : labels.slice(0, MAX_SORT_KEYS).map(({ name }) => ({ column: name }));
  const page = await post("query", { ...query, columns: namesOf([measure, ...labels]), sort, limit: MAX_BARS });
  const { rows } = page;
  // A column with the same value in every row would only lengthen the labels.
  const varying = labels.filter(({ name }) => rows.length === 1 || rows.some((each) => each[name] !== rows[0][name]));
  const label = (each) => varying.map((column) => cellText(each[column.name], column, style) ?? "(empty)").join(" · ");
  const bars = rows.map((each, index) => bar(label(each) || `${index + 1}`, each[measure.name], measure, style));
  return whole(page, `${measure.name}, for each of ${counted(rows.length, "row")}`, bars);
}

async function sumsChart({ query, style, canSum }, { name }, by) {
  if (!canSum(name)) return empty(`${name} cannot be added up`, "It is not known to be a sum or a count.");
  const isByDay = by.type === "timestamptz";
  const sortedAs = new Map([[name, "total"], [by.name, "label"]]);
  const sort = query.sort.map(({ column, direction }) => ({ column: sortedAs.get(column), direction }));
  const page = await post("query", {
    ...query,
    group_by: [{ name: "label", [isByDay ? "day" : "value"]: by.name }],
    measures: { total: { sum: name }, all_rows: { count: "*" }, filled_rows: { count: name } },
    sort: sort.filter(({ column }) => column != null),
    limit: MAX_BARS,
  });
  const [label, total] = page.columns;
  const bars = page.rows.map((each) => bar(cellText(each.label, label, style), each.total, total, style));
  const rows = page.rows.reduce((sum, each) => sum + each.all_rows, 0);
  const blanks = page.rows.reduce((sum, each) => sum + each.all_rows - each.filled_rows, 0);
  const title = `Sum of ${name} by ${isByDay ? "day of " : ""}${by.name}, over ${counted(rows, "row")}`;
  return whole(page, blanks ? `${title}, ${count(blanks)} of them with no value` : title, bars);
}

const bar = (label, amount, column, style) =>
  ({ label, size: amount == null ? 0 : Number(asText(amount)), text: cellText(amount, column, style) });

function whole(page, title, bars) {
  if (bars.length === 0) return hint("There are no rows to chart.");
  if (!page.next_cursor) return barChart(title, bars);
  const advice = "A chart of only some would mislead. Add a filter, or summarise the rows.";
  return empty(`That would be more than ${MAX_BARS} bars`, advice);
}
