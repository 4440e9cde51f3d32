// Who has reported in one period, for an event that says who must.

import { get } from "../lib/api.js";
import { specPath } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { zoneOf } from "../lib/view.js";
import { dropDown, optionsOf, textBox } from "./controls.js";
import { exportButtons, queryTable } from "./query-table.js";
import { card, field, figure, hint, region, row } from "./widgets.js";

const RATES = {
  must_report: { count: "*" },
  have_reported: { count: "*", where: "reported" },
  missing: { count: "*", where: "not reported" },
  percentage: { percent: ["have_reported", "must_report"] },
};

export function coverageCard(event) {
  const choice = {};
  const content = region();
  const draw = () => content.show(() => coverage(event, choice));
  draw();
  return card("Who has reported", h("div", { onchange: draw }, content.element));
}

async function coverage(event, choice) {
  const { view, columns, period, expected, missing } = await get(`${specPath(event)}/coverage`, { period: choice.day });
  choice.day ||= period;
  choice.by ??= columns.find((name) => name.includes("district")) ?? columns.at(-1);
  const { every = "day" } = event.expect;
  const controls = row(
    field(every === "day" ? "Day" : `A day of the ${every}`, textBox(choice, "day", { type: "date", id: "period" })),
    field("Rates by", dropDown(choice, "by", optionsOf(columns), { id: "rates-by" })));
  if (expected === 0) return [controls, hint(period ? "No reports are due then." : "No reports have been due yet.")];

  const inPeriod = { column: "period", operator: "=", value: period };
  const style = () => ({ zone: zoneOf(event), isComputed: true });
  const ratesQuery = () => ({ name: view, where: [inPeriod], group_by: [choice.by], measures: RATES });
  const missingQuery = () => ({ name: view, columns, where: [inPeriod, "not reported"], sort: [choice.by, ...columns.slice(0, 1)].map((column) => ({ column })) });
  const rates = queryTable("Reporting rates", { query: ratesQuery, style, whenEmpty: () => null });
  const absent = queryTable("Missing", { query: missingQuery, style, whenEmpty: () => hint("Everyone has reported.") });
  await Promise.all([rates.draw(), absent.draw()]);
  return [
    controls,
    h("div.figures", figure("Must report", expected), figure("Have reported", expected - missing), figure("Missing", missing, null, "bad")),
    rates.element,
    h("div.heading", h("h3", "Who is missing"), missing > 0 && row(exportButtons(`missing_${period}`, missingQuery, ["xlsx", "csv"]))),
    absent.element,
  ];
}
