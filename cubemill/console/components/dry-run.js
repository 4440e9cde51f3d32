// A dry run: what an upload of a file would do, with its invalid cells marked.

import { h } from "../lib/dom.js";
import { count, counted, isNumeric } from "../lib/format.js";
import { value } from "./cells.js";
import { errorSummary } from "./error-summary.js";
import { keyCounts, repeatedKeys } from "./key-counts.js";
import { ambiguityNotice } from "./read-options.js";
import { button, card, figure, hint, notes, notice, table } from "./widgets.js";

export function dryRunCard(run, resolve, send) {
  if (run.choices.length) return ambiguityNotice(run.error, run.choices, resolve);
  const [accepted, rejected] = [run.processed_data_count, run.error_data_count];
  const wouldLoad = run.error == null;
  return [
    wouldLoad ? summary(run, send) : notice("bad", h("div", h("strong", "This file would not load. "), run.error)),
    keyCounts(run),
    repeatedKeys(run.repeated_keys),
    run.rejected.length > 0 && card(["Rejected rows", sampleHint(run.rejected, rejected)], rejectedTable(run)),
    rejected > run.rejected.length && card("All errors", errorSummary(run.faults)),
    run.notes.length > 0 && card("Notes", notes(run.notes)),
    wouldLoad && card(["Accepted rows", sampleHint(run.rows, accepted)], acceptedTable(run)),
  ];
}

function summary({ total_data_count: total, processed_data_count: accepted, error_data_count: rejected }, send) {
  const advice = rejected ? "You can send the good rows now, and correct the others afterwards." : "Every row passes.";
  return [
    h("div.figures",
      figure("Rows read", total),
      figure("Would be accepted", accepted),
      figure("Would be rejected", rejected, null, "bad")),
    notice(rejected ? "warn" : "good",
      h("div", advice), button(`Send ${counted(accepted, "row")}`, send, { class: "primary" })),
  ];
}

const sampleHint = (rows, total) => rows.length < total && hint(`The first ${rows.length} of ${count(total)}`);

const byField = (columns, cell) =>
  columns.map((column) => ({ title: column.field, numeric: isNumeric(column), cell: (row) => cell(row, column) }));

const acceptedTable = (run) =>
  table("Accepted rows", byField(run.columns, (row, column) => value(row[column.field])), run.rows);

function rejectedTable({ columns, rejected }) {
  const reason = (text) => h("span.reason", text);
  const markedCell = (row, column) => {
    const reasons = row.faults.filter((error) => error.column === column.field).map((error) => reason(error.message));
    return h("td", { class: reasons.length > 0 && "invalid" }, value(row.cells[column.field]), reasons);
  };
  const rowErrors = (row) =>
    row.faults.filter((error) => !columns.some((column) => column.field === error.column));
  const wholeRowCell = (row) => [
    row.surplus != null && value(row.surplus),
    rowErrors(row).map((error) => reason(error.column == null ? error.message : `${error.column}: ${error.message}`)),
  ];
  return table("Rejected rows", [
    { title: "Row", cell: (row) => h("td.row-number", row.row) },
    ...byField(columns, markedCell),
    ...(rejected.some((row) => rowErrors(row).length) ? [{ title: "Whole row", cell: wholeRowCell }] : []),
  ], rejected);
}
