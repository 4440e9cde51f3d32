// Trying and sending a file. `fields` name its spec, and give its reading options and answers.

import { postFile } from "./api.js";
import { rethrowWithLabels } from "./read-options.js";

export const specFields = (kind, name) => ({ ingestion_type: kind, ingestion_name: name });

export const dryRun = (file, fields) => inTurn(() => postFile("ingestion/validate", file, fields));
export const inferSpec = (file, fields) => inTurn(() => postFile("spec/infer", file, fields));

let latest = Promise.resolve();

/** The service reads only a few files at once. So a request waits for the one before it, or gives way to the next. */
function inTurn(request) {
  function start() {
    if (latest !== mine) throw new Error("A later check has taken this one's place.");
    return request();
  }
  const mine = latest.then(start, start);
  latest = mine;
  return mine.catch(rethrowWithLabels);
}

/** A function that sends the file. If a reply is lost and it is called again, the file is still stored only once. */
export function sender(file, fields) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return () => postFile("ingestion/csv", file, fields, { "Idempotency-Key": key });
}

/** Rejected rows of the file `pid`, with their new cells, in the layout of that file's download. */
export function correctionFile(pid, rows) {
  const fields = Object.keys(rows[0].cells);
  const line = (cells) => `${cells.map((cell) => `"${String(cell ?? "").replaceAll('"', '""')}"`).join(",")}\n`;
  // A row that was taken for a total stays rejected until its reasons are cleared.
  const cellsOf = (each) =>
    [pid, ...fields.map((field) => each.cells[field]), each.surplus, each.row, each.isData ? "" : each.reasons];
  const header = ["_parent", ...fields, "_surplus", "_row", "_errors"];
  return new File([header, ...rows.map(cellsOf)].map(line), `corrections of file ${pid}.csv`);
}
