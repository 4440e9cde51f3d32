// A file's row errors, grouped by column and rule.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { plainReason } from "../lib/reasons.js";
import { value } from "./cells.js";
import { table } from "./widgets.js";

export function errorSummary(groups) {
  const example = (each) => h("span.example", h("span", `row ${each.row}:`), value(each.value));
  return table("Errors", [
    { title: "Column", cell: (group) => (group.column == null ? "Whole row" : h("code", group.column)) },
    { title: "Problem", cell: (group) => plainReason(group.message) },
    { title: "Times", numeric: true, cell: (group) => count(group.count) },
    { title: "Examples", cell: (group) => group.examples.map(example) },
  ], groups);
}
