// A chart of one measure over all the rows that pass the filters. It is drawn from all of them, or not at all.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sum } from "../lib/exact-sum.js";
import { count, counted, isNumeric } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { barChart } from "./charts.js";
import { empty, field, hint, region, row, select } from "./widgets.js";

const MAX_ROWS = 10_000; // one page, so that all rows come from one snapshot of the table
const MAX_BARS = 500;
const MAX_SORT_KEYS = 8;
const EACH_ROW = "";

const textOrNull = (value) => (value == null ? null : asText(value));

/** `definition` is the spec as it was last sent, and `query()` gives the filters and the sort. */
export function measureChart(spec, definition, query) {
  const { measures, labels, canSum } = classifyColumns(spec, definition);
  if (measures.length === 0) return { element: hint("This table has no numbers to chart."), draw() {} };
  const names = (columns) => columns.map(({ name }) => [name, name]);
  const measure = select(names(measures), measures.at(-1).name, { onchange: draw });
  const bars = [[EACH_ROW, "Each row"], ...labels.map(({ name }) => [name, `Sum by ${name}`])];
  const by = select(bars, spec.kind === "event" ? labels[0]?.name : EACH_ROW, { onchange: draw });
  const picture = region();

  async function build() {
    const [y, x] = [measure.value, by.value];
    if (x && !canSum(y)) return empty(`${y} cannot be added up`, "It is not known to be a sum or a count.");
    const columns = [y, ...(x ? [x] : labels.map(({ name }) => name))];
    const { where, sort } = query();
    // Ask without a sort first, so that a table with too many rows is not sorted for nothing.
    const ask = (order) => post("query", { name: spec.id, columns, where, sort: order, limit: MAX_ROWS });
    let page = await ask([]);
    const byLabel = columns.slice(1, 1 + MAX_SORT_KEYS).map((column) => ({ column }));
    const order = x || !sort.length ? byLabel : sort;
    if (!page.next_cursor && order.length) page = await ask(order);
    if (page.next_cursor) return tooMany(`More than ${count(MAX_ROWS)} rows match`);
    if (page.rows.length === 0) return hint("There are no rows to chart.");
    const chart = x ? sums(page.rows, x, y) : eachRow(page.rows, labels, y);
    if (chart.bars.length > MAX_BARS) return tooMany(`That would be ${count(chart.bars.length)} bars`);
    return barChart(chart.title, chart.bars);
  }

  function draw() {
    return picture.show(build, "Drawing…");
  }

  return { element: h("div.stack", row(field("Measure", measure), field("Bars", by)), picture.element), draw };
}

/** Of a dataset's measures, only sums and counts can be added up; percentages and averages cannot. */
function classifyColumns(spec, definition) {
  const groups = [definition.group_by ?? []].flat().map((each) => String(each).toLowerCase());
  const isMeasure = (column) => isNumeric(column) && !spec.key.includes(column.field) && !groups.includes(column.name);
  return {
    measures: spec.columns.filter(isMeasure),
    labels: spec.columns.filter((column) => !isMeasure(column) && column.type !== "jsonb"),
    canSum: (name) => spec.kind !== "dataset" || ["sum", "count"].some((each) => definition.measures?.[name]?.[each]),
  };
}

const tooMany = (title) =>
  empty(title, "A chart of only some of them would mislead. Add a filter, or chart a dataset that sums them.");

function eachRow(rows, labels, y) {
  // A column with the same value in every row would only lengthen the labels.
  const varying = labels.filter(({ name }) => rows.length === 1 || rows.some((each) => each[name] !== rows[0][name]));
  const label = (each) => varying.map(({ name }) => textOrNull(each[name]) ?? "–").join(" · ");
  return {
    title: `${y}, for each of ${counted(rows.length, "row")}`,
    bars: rows.map((each, index) => ({ label: label(each) || `${index + 1}`, amount: textOrNull(each[y]) })),
  };
}

function sums(rows, x, y) {
  const blanks = rows.filter((each) => each[y] == null).length;
  const bar = ([label, group]) => {
    const amounts = group.filter((each) => each[y] != null).map((each) => asText(each[y]));
    return { label, amount: amounts.length ? sum(amounts) : null };
  };
  const caveat = blanks ? `, ${count(blanks)} of them with no value` : "";
  return {
    title: `Sum of ${y} by ${x}, over ${counted(rows.length, "row")}${caveat}`,
    bars: [...Map.groupBy(rows, (each) => textOrNull(each[x]))].map(bar),
  };
}
