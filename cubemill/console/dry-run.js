// A dry run: what would become of a file, with its bad cells marked.

import { value } from "./cells.js";
import { h } from "./dom.js";
import { faultsTable } from "./faults.js";
import { doubt } from "./reading-options.js";
import { button, card, figure, hint, notes, notice, table } from "./widgets.js";
import { count, counted, isNumeric } from "./words.js";

export function dryRunCard(run, settle, send) {
  if (run.choices.length) return doubt(run.error, run.choices, settle);
  const [accepted, rejected] = [run.processed_data_count, run.error_data_count];
  const advice = rejected ? "You can send the good rows now, and mend the others afterwards." : "Every row passes.";
  return [
    run.error == null
      ? [
          h("div.figures",
            figure("Rows read", run.total_data_count),
            figure("Would be accepted", accepted),
            figure("Would be rejected", rejected, null, "bad")),
          notice(rejected ? "warn" : "good",
            h("div", advice), button(`Send ${counted(accepted, "row")}`, send, { class: "primary" })),
        ]
      : notice("bad", h("div", h("strong", "This file would not load. "), run.error)),
    run.rejected.length > 0 && card(["Rejected rows", shown(run.rejected, rejected)], rejectedTable(run)),
    rejected > run.rejected.length && card("All faults", faultsTable(run.faults)),
    run.notes.length > 0 && card("Notes", notes(run.notes)),
    run.error == null && card(["Accepted rows", shown(run.rows, accepted)], acceptedTable(run)),
  ];
}

const shown = (rows, total) => rows.length < total && hint(`The first ${rows.length} of ${count(total)}`);

const byField = (columns, cell) =>
  columns.map((column) => ({ title: column.field, numeric: isNumeric(column), cell: (row) => cell(row, column) }));

const acceptedTable = (run) =>
  table("Accepted rows", byField(run.columns, (row, column) => value(row[column.field])), run.rows);

function rejectedTable({ columns, rejected }) {
  const reason = (text) => h("span.reason", text);
  const marked = (row, column) => {
    const reasons = row.faults.filter((fault) => fault.column === column.field).map((fault) => reason(fault.message));
    return h("td", { class: reasons.length > 0 && "faulty" }, value(row.cells[column.field]), reasons);
  };
  const others = (row) => row.faults.filter((fault) => !columns.some((column) => column.field === fault.column));
  const rest = (row) => [
    row.surplus != null && value(row.surplus),
    others(row).map((fault) => reason(fault.column == null ? fault.message : `${fault.column}: ${fault.message}`)),
  ];
  return table("Rejected rows", [
    { title: "Row", cell: (row) => h("td.row-number", row.row) },
    ...byField(columns, marked),
    ...(rejected.some((row) => others(row).length) ? [{ title: "Whole row", cell: rest }] : []),
  ], rejected);
}
