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
  const place = region();
  const periodOf = (day) => get(`${specPath(event)}/coverage`, { period: day });

  place.show(async () => {
    const latest = await periodOf();
    const by = latest.columns.find((name) => name.includes("district")) ?? latest.columns.at(-1);
    const choice = { day: latest.period, by };
    const { every = "day" } = event.expect;
    const result = region();
    const onchange = () => result.show(async () => report(event, await periodOf(choice.day), choice.by));
    await result.show(() => report(event, latest, by));
    return [
      h("div.row", { onchange },
        field(every === "day" ? "Day" : `A day of the ${every}`, textBox(choice, "day", { type: "date" })),
        field("Rates by", dropDown(choice, "by", optionsOf(latest.columns)))),
      result.element,
    ];
  });
  return card("Who has reported", place.element);
}

async function report(event, { view, columns, period, expected, missing }, by) {
  if (expected === 0) return hint(period ? "No reports are due then." : "No reports have been due yet.");
  const inPeriod = { column: "period", operator: "=", value: period };
  const style = () => ({ zone: zoneOf(event), isComputed: true });
  const sort = [{ column: by }, { column: columns[0] }];
  const ratesQuery = () => ({ name: view, where: [inPeriod], group_by: [by], measures: RATES });
  const missingQuery = () => ({ name: view, columns, where: [inPeriod, "not reported"], sort });
  const rates = queryTable("Reporting rates", { query: ratesQuery, style, whenEmpty: () => null });
  const absent = queryTable("Missing", { query: missingQuery, style, whenEmpty: () => hint("Everyone has reported.") });
  const section = (title, fileName, query) =>
    h("div.heading", h("h3", title), row(exportButtons(`${fileName}_${period}`, query, ["xlsx", "csv"])));
  await Promise.all([rates.draw(), absent.draw()]);
  return [
    h("div.figures",
      figure("Must report", expected),
      figure("Have reported", expected - missing),
      figure("Missing", missing, null, "bad")),
    section("Reporting rates", "rates", ratesQuery),
    rates.element,
    section("Who is missing", "missing", missingQuery),
    absent.element,
  ];
}
