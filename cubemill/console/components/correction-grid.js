// A file's open rejected rows, as cells to correct. A dry run checks them after each pause in the typing.

import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { isNotData, plainReason, reasonsByField } from "../lib/reasons.js";
import { correctionFile, dryRun, sender, specFields } from "../lib/sending.js";
import { reasonList } from "./cells.js";
import { tickBox } from "./controls.js";
import { answerList, questionNotice } from "./question.js";
import { badge, button, notice, table } from "./widgets.js";

const PAUSE_MILLISECONDS = 300;
const FIRST_ROW = 2; // of a CSV file, under its header

/** `openRows` are as the service lists them. `onSent` is given the reply to the upload. */
export function correctionGrid(file, openRows, onSent) {
  const fields = Object.keys(openRows[0].cells);
  const lines = openRows.map((each) => editableLine(each, fields));
  const answers = answerList(checkSoon);
  const problem = h("div");
  const progress = h("div", { role: "status" });
  const sendButton = button("Send the corrected rows", send, { class: "primary", disabled: true });
  let timer, sendChecked;
  let edits = 0;

  const sheetOf = (chosen) => correctionFile(file.pid, chosen.map((each) => each.values));
  const formFields = () =>
    ({ ...specFields(file.ingestion_type, file.ingestion_name), delimiter: ",", as_typed: true, ...answers.options() });

  function checkSoon() {
    edits += 1;
    sendButton.disabled = true;
    fill(progress, "Checking…");
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MILLISECONDS);
  }

  async function check() {
    const checked = edits;
    const run = await dryRun(sheetOf(lines), formFields()).catch((error) => ({ error: error.message, choices: [] }));
    if (checked === edits) show(run);
  }

  function show(run) {
    // Rows that someone else has corrected meanwhile are passed over, and are in none of the counts.
    const hasReadAll = run.total_data_count === lines.length;
    const faults = new Map(run.rejected?.map((each) => [each.row - FIRST_ROW, each.faults]));
    for (const [index, line] of lines.entries()) line.mark(hasReadAll ? (faults.get(index) ?? []) : null);
    const passing = lines.filter((_, index) => hasReadAll && !faults.has(index));
    const isBlocked = !hasReadAll || run.choices.length > 0 || (run.error != null && !isAboutCounts(run));
    fill(problem, isBlocked && obstacle(run));
    const ready = `Ready to send: ${passing.length} of ${counted(lines.length, "row")}.`;
    fill(progress, isBlocked ? "They cannot be sent yet." : ready);
    sendButton.disabled = isBlocked || passing.length === 0;
    sendChecked = !sendButton.disabled && sender(sheetOf(passing), formFields());
  }

  function obstacle({ error, choices }) {
    if (choices.length) return questionNotice(error, choices, answers.add);
    if (error == null) return notice("warn", "Some of these rows have been corrected meanwhile. Reload the page.");
    return notice("bad", h("div", plainReason(error)), button("Try again", checkSoon));
  }

  async function send() {
    await onSent(await sendChecked());
  }

  checkSoon();
  return h("div.stack.correction", { oninput: checkSoon },
    table("Rows to correct", [
      { title: "Row", cell: (line) => h("td.row-number", line.values.row) },
      { title: "State", cell: (line) => line.state },
      ...fields.map((field) => ({ title: field, cell: (line) => line.cells.get(field).element })),
      ...(lines.some((line) => line.surplus) ? [{ title: "Extra cells", cell: (line) => line.surplus?.element }] : []),
    ], lines),
    problem, answers.element, h("div.row", sendButton, progress));
}

/** Only the rows that pass are sent, so it does not matter how many do not. */
const isAboutCounts = (run) => ["no_valid_rows", "too_many_rejected_rows"].includes(run.error_code);

function editableLine(openRow, fields) {
  const values = { ...openRow, cells: { ...openRow.cells } };
  const cellOf = (field) => editableCell(values.cells, field, `${field}, row ${values.row}`);
  const cells = new Map(fields.map((field) => [field, cellOf(field)]));
  const surplus = values.surplus == null ? null : editableCell(values, "surplus", `Extra cells, row ${values.row}`);
  const verdict = h("div");
  const isData = h("label.check", { hidden: true }, tickBox(values, "isData"), `Row ${values.row} is data`);

  /** `faults` is null if the row could not be checked. */
  function mark(faults) {
    const reasons = reasonsByField(faults ?? [], fields);
    for (const [field, cell] of cells) cell.mark(reasons.get(field));
    if (faults?.some(isNotData)) isData.hidden = false;
    if (faults == null) fill(verdict, badge("", "Not checked"), reasonList([plainReason(values.reasons)]));
    else if (faults.length) fill(verdict, badge("bad", "Rejected"), reasonList(reasons.get(null)));
    else fill(verdict, badge("good", "Ready"));
  }

  mark(null);
  return { values, cells, surplus, state: [verdict, isData], mark };
}

let cellCount = 0;

function editableCell(model, name, label) {
  cellCount += 1;
  const reasons = h("div", { id: `reasons-${cellCount}` });
  const text = model[name] ?? "";
  const input = h(text.includes("\n") ? "textarea" : "input",
    { "aria-label": label, "aria-describedby": reasons.id, autocomplete: "off", size: Math.min(30, text.length + 4) });
  input.value = text;
  input.addEventListener("input", () => {
    model[name] = input.value;
  });
  const element = h("td", input, reasons);

  function mark(sentences) {
    element.classList.toggle("invalid", sentences.length > 0);
    input.ariaInvalid = sentences.length > 0;
    fill(reasons, reasonList(sentences));
  }

  return { element, mark };
}
