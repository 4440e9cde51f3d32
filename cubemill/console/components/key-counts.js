// What a file did, or would do, to a table with a key, and to datasets.

import { h } from "../lib/dom.js";
import { value } from "./cells.js";
import { card, figure, hint, table } from "./widgets.js";

export const keyCounts = (report) =>
  report.new_row_count != null && h("div.figures",
    figure("New rows", report.new_row_count, "their key was not stored"),
    figure("Replaced rows", report.replaced_row_count, "stored under the same key"),
    figure("Repeated keys", report.repeated_key_count, "a later row wins", "bad"));

export function datasetCounts({ unmatched_row_count: unmatched, restated_row_count: restated }) {
  return (unmatched > 0 || restated > 0) && h("div.figures",
    unmatched > 0 && figure("No match in a dataset", unmatched, "rows, when the file was loaded", "bad"),
    restated > 0 && figure("Moved to other groups", restated, "rows that were loaded earlier", "warn"));
}

export function repeatedKeys(repeated) {
  if (repeated.length === 0) return null;
  const keyColumn = (field) => ({ title: field, cell: ({ key }) => value(key[field]) });
  return card(["Rows with one key", hint("Only the last of them is kept")],
    table("Rows with one key", [
      { title: "Rows", cell: ({ rows }) => rows.join(", ") },
      ...Object.keys(repeated[0].key).map(keyColumn),
    ], repeated));
}
