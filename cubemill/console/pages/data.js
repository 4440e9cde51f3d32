// A table's rows, or a summary of them: filter, sort, chart and download. All that is chosen is in the address.

import { filterBar, joinBoxes } from "../components/filters.js";
import { measureChart } from "../components/measure-chart.js";
import { noSpecs } from "../components/no-specs.js";
import { exportButtons, queryTable } from "../components/query-table.js";
import { saveDatasetForm, summaryForm } from "../components/summary-form.js";
import { unmatchedNotice } from "../components/unmatched.js";
import { badge, buttonLink, card, empty, heading, hint, link, region } from "../components/widgets.js";
import { allSpecs, dataHref, findSpec, specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { may } from "../lib/session.js";
import {
  columnsOf, datasetOf, isSummary, possibleJoins, queryOf, viewHref, viewOfAddress, zoneOf,
} from "../lib/view.js";

export async function dataPage({ id, query }) {
  const specs = await allSpecs();
  if (id) return browser(findSpec(specs, id), specs, viewOfAddress(query));
  const tile = (spec) =>
    h("a.card.tile", { href: dataHref(spec.id) },
      h("strong", spec.name), hint(counted(spec.columns.length, "column")), badge(spec.kind, spec.kind));
  return [
    heading("Data", "Choose a table to browse, summarise, chart or download."),
    specs.length ? h("div.tiles", specs.map(tile)) : noSpecs(),
  ];
}

async function browser(spec, specs, view) {
  const columns = () => columnsOf(spec, view.joins, specs);
  const query = () => queryOf(spec, view, columns());
  const style = () => ({ zone: view.timezone ?? zoneOf(spec), isComputed: spec.isDerived || isSummary(view) });
  const [controls, chart] = [region(), region()];
  const rows = queryTable("Rows", { query, style, whenEmpty: () => noRows(spec, view), onSort });
  // The dataset that is being edited, at the version from which this view was made.
  const { id, pid, version } = view.edited ?? {};
  const edited = id && { ...findSpec(specs, id), pid, version };
  const saveForm = h("div", may("edit") && saveDatasetForm(() => datasetOf(spec, view, columns()), edited));
  const chartPanel = h("details.card", { open: view.chart.isOpen, ontoggle: toggleChart, onchange: drawChart },
    h("summary", "Chart"), chart.element);

  // Of a dataset's measures, only sums and counts can be added up; percentages and averages cannot.
  const canSum = (name) => !Object.hasOwn(spec.measures, name) || ["sum", "count"].includes(spec.measures[name]);

  function isLabel({ name }) {
    if (isSummary(view)) return view.groups.some((group) => group.column === name && !group.grain);
    if (spec.isDerived) return !Object.hasOwn(spec.measures, name);
    const own = spec.columns.find((column) => column.name === name);
    return !own || spec.key.includes(own.field);
  }

  const keepInAddress = () => history.replaceState(null, "", viewHref(spec.id, view));

  function drawControls() {
    return controls.show(() => [
      h("div.card",
        joinBoxes(view.joins, possibleJoins(spec, view.joins, specs), () => drawControls().then(refresh)),
        filterBar(columns(), view.filters, refresh)),
      h("details.card", { id: "summary", open: isSummary(view) },
        h("summary", "Summarise"),
        h("div.stack", h("div", { onchange: refresh }, summaryForm(view, columns(), canSum)), saveForm)),
    ]);
  }

  function drawChart() {
    keepInAddress();
    if (!view.chart.isOpen) return;
    const sumsByDefault = spec.kind === "event";
    // What a ready-made dataset's figures are is not known, so the chart does not add them up unasked.
    const chartCanSum = (name) => canSum(name) && (spec.kind !== "dataset" || spec.isDerived);
    chart.show(() => measureChart(view.chart,
      { query: query(), style: style(), isLabel, canSum: chartCanSum, isSummary: isSummary(view), sumsByDefault }));
  }

  function toggleChart() {
    view.chart.isOpen = chartPanel.open || undefined;
    if (chartPanel.isConnected) drawChart();
  }

  function onSort(sort) {
    view.sort = sort;
    refresh();
  }

  function refresh() {
    saveForm.hidden = !isSummary(view);
    drawChart();
    return rows.draw();
  }

  await drawControls();
  saveForm.hidden = !isSummary(view);
  rows.draw();
  return [
    heading(spec.name, [badge(spec.kind, spec.kind), " ", link(specHref(spec.id), "Its spec")],
      spec.expect && buttonLink(specHref(spec.id), "Who is missing")),
    unmatchedNotice(spec),
    controls.element,
    chartPanel,
    card(["Rows", exportButtons(spec.id, query)], rows.element),
  ];
}

function noRows(spec, { filters }) {
  if (filters.length) return empty("No row passes these filters", "Remove one to see more.");
  return empty("No rows yet", `They appear once a file is loaded${spec.isDerived ? " into its source" : ""}.`);
}
