// A dry run: what an upload of a file would do, with its invalid cells marked.

import { h } from "../lib/dom.js";
import { count, isNumeric } from "../lib/format.js";
import { isNotData, plainReason, reasonsByField } from "../lib/reasons.js";
import { reasonList, value } from "./cells.js";
import { errorSummary } from "./error-summary.js";
import { datasetCounts, keyCounts, repeatedKeys } from "./key-counts.js";
import { questionNotice } from "./question.js";
import { card, figure, hint, notes, notice, row, table } from "./widgets.js";

const REJECTED_ROWS_SHOWN = 20;

/** `answer(choice)` answers its question. `buttons` go ahead, and are shown only if the file would load. */
export function dryRunReport(run, answer, ...buttons) {
  if (run.choices.length) return questionNotice(run.error, run.choices, answer);
  const rejected = run.rejected.slice(0, REJECTED_ROWS_SHOWN);
  const wouldLoad = run.error == null;
  return [
    wouldLoad ? summary(run, buttons) : refusal(run.error),
    keyCounts(run),
    datasetCounts(run),
    repeatedKeys(run.repeated_keys),
    rejected.length > 0 &&
      card(["Rejected rows", sampleHint(rejected, run.error_data_count)], rejectedTable(run.columns, rejected)),
    run.error_data_count > rejected.length && card("All errors", errorSummary(run.faults)),
    run.notes.length > 0 && card("Notes", notes(run.notes)),
    wouldLoad && card(["Accepted rows", sampleHint(run.rows, run.processed_data_count)], acceptedTable(run)),
  ];
}

const refusal = (error) => notice("bad", h("div", h("strong", "This file would not load. "), plainReason(error)));

function summary(run, buttons) {
  const cautions = [
    run.faults.some(isNotData) && "Totals, footnotes and repeated headers are left out, as they are not data.",
    !run.faults.every(isNotData) && "You can send the good rows now, and correct the others afterwards.",
    run.repeated_key_count > 0 && "Some rows share a key, and only the last of them would be kept.",
    run.warning_count > 0 && "Some rows would load with a warning; see the notes.",
  ].filter(Boolean);
  return [
    h("div.figures",
      figure("Rows read", run.total_data_count),
      figure("Would be accepted", run.processed_data_count),
      figure("Would be rejected", run.error_data_count, null, "bad"),
      run.warning_count > 0 && figure("Warnings", run.warning_count, null, "warn")),
    notice(cautions.length ? "warn" : "good", h("div", cautions.join(" ") || "Every row passes."), row(buttons)),
  ];
}

const sampleHint = (rows, total) => rows.length < total && hint(`The first ${rows.length} of ${count(total)}`);

const byField = (columns, cell) =>
  columns.map(({ field, type }) => ({ title: field, numeric: isNumeric({ type }), cell: (each) => cell(each, field) }));

const acceptedTable = (run) =>
  table("Accepted rows", byField(run.columns, (each, field) => value(each[field])), run.rows);

function rejectedTable(columns, rejected) {
  const fields = columns.map((column) => column.field);
  const rows = rejected.map((each) => ({ ...each, reasons: reasonsByField(each.faults, fields) }));
  const markedCell = ({ cells, reasons }, field) =>
    h("td", { class: reasons.get(field).length > 0 && "invalid" }, value(cells[field]), reasonList(reasons.get(field)));
  const wholeRowCell = ({ surplus, reasons }) => [surplus != null && value(surplus), reasonList(reasons.get(null))];
  return table("Rejected rows", [
    { title: "Row", cell: (each) => h("td.row-number", each.row) },
    ...byField(columns, markedCell),
    ...(rows.some((each) => each.reasons.get(null).length) ? [{ title: "Whole row", cell: wholeRowCell }] : []),
  ], rows);
}
