// The rows of a query, a page at a time, and the buttons that download all of them.

import { download, post, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, isNumeric } from "../lib/format.js";
import { cell } from "./cells.js";
import { button, hint, region, row, table } from "./widgets.js";

const PAGE_SIZE = 50;
const FORMATS = { xlsx: "Excel", csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel reads UTF-8 as Windows text

/**
 * `query()` gives the query, and `style()` says how `cell` shows its values. `whenEmpty()` stands in for no rows.
 * With `onSort`, a column's title sorts by it.
 */
export function queryTable(label, { query, style, whenEmpty, onSort }) {
  const rows = region();

  /** Shows the page of the last cursor. The cursors before it are kept for the Previous button. */
  function turnTo(cursors) {
    return rows.show(async () => {
      const asked = query();
      const page = await post("query", { ...asked, limit: PAGE_SIZE, cursor: cursors.at(-1) });
      if (page.rows.length === 0) return whenEmpty();
      const before = (cursors.length - 1) * PAGE_SIZE;
      const hasTimes = page.columns.some((column) => column.type === "timestamptz");
      const step = (text, to, disabled) => button(text, () => turnTo(to), { id: `${label} ${text}`, disabled });
      return [
        table(label, page.columns.map((column) => tableColumn(column, asked.sort ?? [])), page.rows),
        row(
          hint(
            `Rows ${count(before + 1)} to ${count(before + page.rows.length)}`,
            page.next_cursor ? "; more follow." : ".",
            hasTimes && ` Times are in ${style().zone}.`),
          (before > 0 || page.next_cursor) && [
            step("Previous", cursors.slice(0, -1), before === 0),
            step("Next", [...cursors, page.next_cursor], !page.next_cursor),
          ],
        ),
      ];
    });
  }

  function tableColumn(column, sort) {
    const direction = sort.find((each) => each.column === column.name)?.direction;
    const onclick = () => {
      // Each click moves on: ascending, descending, unsorted.
      const next = direction ? "descending" : "ascending";
      onSort(next === direction ? [] : [{ column: column.name, direction: next }]);
    };
    const sortButton = h("button.plain", { type: "button", id: `sort ${column.name}`, onclick }, column.name);
    return {
      title: onSort ? sortButton : column.name,
      sort: direction,
      numeric: isNumeric(column),
      cell: (each) => cell(each[column.name], column, style()),
    };
  }

  return { element: rows.element, draw: () => turnTo([null]) };
}

export function exportButtons(name, query, formats = Object.keys(FORMATS)) {
  const exporter = (format) => {
    const prefix = format === "csv" ? BYTE_ORDER_MARK : "";
    const save = () => download(`${name}.${format}`, withQuery("query", { format }), query(), prefix);
    return button(FORMATS[format], save, { "aria-label": `Download as ${FORMATS[format]}` });
  };
  return [hint("Download as"), formats.map(exporter)];
}
