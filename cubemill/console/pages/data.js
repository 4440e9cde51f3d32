// A table's rows: browse, filter, sort, chart and export.

import { value } from "../components/cells.js";
import { filterBar } from "../components/filters.js";
import { measureChart } from "../components/measure-chart.js";
import { noSpecs } from "../components/no-specs.js";
import { badge, button, card, empty, heading, hint, link, region, row, table } from "../components/widgets.js";
import { download, post, withQuery } from "../lib/api.js";
import { allSpecs, dataHref, findSpec, specHref, versionsOf } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, counted, isNumeric } from "../lib/format.js";

const PAGE_SIZE = 50;
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

export async function dataPage({ id, query }) {
  const specs = await allSpecs();
  if (id) return browser(findSpec(specs, id), query.get("file"));
  const tile = (spec) =>
    h("a.card.tile", { href: dataHref(spec.id) },
      h("strong", spec.name), hint(counted(spec.columns.length, "column")), badge(spec.kind, spec.kind));
  return [
    heading("Data", "Choose a table to browse, chart or export."),
    specs.length ? h("div.tiles", specs.map(tile)) : noSpecs(),
  ];
}

async function browser(spec, fileId) {
  const rows = region();
  const filters = filterBar(spec.columns, fileId ? [{ column: "_file_id", test: "is", value: fileId }] : [], refresh);
  let sort = [];
  const query = () => ({ name: spec.id, where: filters.where(), sort });
  const versions = await versionsOf(spec);
  const chart = measureChart(spec, versions.at(-1)?.document ?? {}, query);
  const chartPanel = h("details.card", { ontoggle: drawChartIfOpen }, h("summary", "Chart a measure"), chart.element);

  function drawChartIfOpen() {
    if (chartPanel.open) chart.draw();
  }

  function refresh() {
    drawChartIfOpen();
    return turnTo([null]);
  }

  /** Shows the page of the last cursor. The cursors before it are kept for the Previous button. */
  function turnTo(cursors) {
    return rows.show(async () => {
      const asked = query();
      const page = await post("query", { ...asked, limit: PAGE_SIZE, cursor: cursors.at(-1) });
      if (page.rows.length === 0) return noRows(spec, asked);
      const before = (cursors.length - 1) * PAGE_SIZE;
      return [
        table("Rows", page.columns.map(sortable), page.rows),
        row(
          hint(`Rows ${count(before + 1)} to ${count(before + page.rows.length)}`, page.next_cursor && "; more follow"),
          button("Previous", () => turnTo(cursors.slice(0, -1)), { id: "previous", disabled: before === 0 }),
          button("Next", () => turnTo([...cursors, page.next_cursor]), { id: "next", disabled: !page.next_cursor }),
        ),
      ];
    });
  }

  function sortable(column) {
    const direction = sort.find((each) => each.column === column.name)?.direction;
    const onclick = () => {
      // Each click moves on: ascending, descending, unsorted.
      const next = direction ? "descending" : "ascending";
      sort = next === direction ? [] : [{ column: column.name, direction: next }];
      refresh();
    };
    return {
      title: h("button.plain", { type: "button", id: `sort ${column.name}`, onclick }, column.name),
      sort: direction,
      numeric: isNumeric(column),
      cell: (each) => value(each[column.name]),
    };
  }

  const exporter = ([format, name]) =>
    button(name, () => download(`${spec.id}.${format}`, withQuery("query", { format }), query()),
      { "aria-label": `Export as ${name}` });

  refresh();
  return [
    heading(spec.name, [badge(spec.kind, spec.kind), " ", link(specHref(spec.id), "Its spec")],
      hint("Export as"), Object.entries(FORMATS).map(exporter)),
    h("div.card", filters.element),
    chartPanel,
    card("Rows", rows.element),
  ];
}

function noRows(spec, { where }) {
  if (where.length) return empty("No row passes these filters", "Remove one to see more.");
  return empty("No rows yet", `They appear once a file is loaded${spec.isDerived ? " into its source" : ""}.`);
}
