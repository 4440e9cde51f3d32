// One file's page, polled until the file reaches a final status.

import { errorSummary } from "../components/error-summary.js";
import { STATES, acceptedRows, stateBadge, stateName } from "../components/file-status.js";
import { keyCounts } from "../components/key-counts.js";
import { runNow } from "../components/runs.js";
import {
  button, buttonLink, card, confirmed, figure, heading, hint, link, notes, notice, region,
} from "../components/widgets.js";
import { download, get, remove, withQuery } from "../lib/api.js";
import { dataHref, specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { counted, dateTime } from "../lib/format.js";
import { may } from "../lib/session.js";

const USUAL_STATUSES = ["Upload_in_progress", "Uploaded", "Processing", "Ready_to_archive", "Archived"];
const FINAL = ["Archived", "Error", "Deleted"];
const POLL_MILLISECONDS = 1000;

const isLoaded = (file) => ["Ready_to_archive", "Archived"].includes(file.file_status);
const pathOf = (file) => `ingestion/files/${file.pid}`;

export async function filePage({ id, signal }) {
  const content = region();
  let shown, timer;

  // Redraws only on a change, so that polling does not clear the user's selection.
  async function refresh() {
    const file = await get(`ingestion/files/${encodeURIComponent(id)}`).catch((error) => error);
    const state = file instanceof Error ? file.message : JSON.stringify(file);
    if (state !== shown) content.show(() => (file instanceof Error ? notice("bad", state) : view(file, refresh)));
    shown = state;
    clearTimeout(timer);
    if (FINAL.includes(file.file_status)) return;
    timer = setTimeout(() => {
      if (!signal.aborted) refresh();
    }, POLL_MILLISECONDS);
  }

  await refresh();
  return content.element;
}

function view(file, refresh) {
  const spec = file.ingestion_name;
  const remarks = [
    file.replaces != null && ["It replaces ", link(`#/files/${file.replaces}`, `file ${file.replaces}`), "."],
    file.parent != null && ["It holds corrected rows of ", link(`#/files/${file.parent}`, `file ${file.parent}`), "."],
    // `next` names the request that loads the file. The page has a button for that.
    ...file.notes.filter((note) => note !== file.next),
  ].filter(Boolean);
  const isValidated = file.file_status !== "Upload_in_progress";
  return [
    heading(file.file_name,
      [`File ${file.pid}, sent by ${file.sender} to `, link(specHref(spec), spec), ` version ${file.version}`],
      may("edit") && file.file_status !== "Deleted" && [
        button("Undo", () => undo(file).then(refresh), { id: "undo" }),
        buttonLink(withQuery("#/upload", { spec, replaces: file.pid }), "Replace"),
      ],
      may("read") && isLoaded(file) &&
        buttonLink(withQuery(dataHref(spec), { file: file.pid }), "See its rows", "primary")),
    file.error != null && notice("bad", file.error),
    file.file_status === "Uploaded" && waiting(file, refresh),
    card(["Timeline", h("span", { role: "status" }, stateBadge(file))], timeline(file)),
    isValidated && h("div.figures",
      figure("Rows read", file.total_data_count, counted(file.filesize, "byte")),
      figure("Accepted", acceptedRows(file), STATES[file.file_status].meaning),
      figure("Rejected", file.error_data_count, "not loaded", "bad")),
    keyCounts(file),
    isValidated && file.error_data_count > 0 && may("send") && rejectedRows(file),
    remarks.length > 0 && card("Notes", notes(remarks)),
  ];
}

function waiting(file, refresh) {
  const who = may("edit") ? "you load" : "an editor loads";
  const reason = file.loads === "on_request"
    ? `No schedule loads ${file.ingestion_name}, so this file waits until ${who} it.`
    : "This file loads at its schedule's next run.";
  const loadNow = () => runNow(`${file.ingestion_name}_pipeline`).then(refresh);
  return notice("warn", h("div", reason), may("edit") && button("Load now", loadNow, { class: "primary" }));
}

function timeline({ history, file_status: now }) {
  const ahead = FINAL.includes(now) ? [] : USUAL_STATUSES.slice(USUAL_STATUSES.indexOf(now) + 1);
  const reachedClass = (status) => ({ Error: "failed", Deleted: "undone" })[status] ?? "done";
  const step = ({ status, at }) =>
    h("li", { class: at ? reachedClass(status) : "ahead" },
      h("strong", stateName(status)), hint(STATES[status].meaning), at && h("time", { datetime: at }, dateTime(at)));
  return h("ol.timeline", history.map(step), ahead.map((status) => step({ status })));
}

function rejectedRows(file) {
  const errors = region();
  errors.show(async () => {
    const reply = await get(`${pathOf(file)}/faults`);
    return errorSummary(reply.faults);
  }, "Grouping the errors…");
  const save = () => download(`errors_${file.pid}.csv`, `${pathOf(file)}/errors.csv`);
  return card(
    [
      "Rejected rows",
      button("Download rejected rows", save, { id: "download" }),
      buttonLink(withQuery("#/upload", { spec: file.ingestion_name }), "Send corrected rows"),
    ],
    hint("Download them, correct the cells in a spreadsheet, and send that file as it is."),
    errors.element,
  );
}

async function undo(file) {
  const effect = isLoaded(file)
    ? `Its ${counted(file.processed_data_count, "row")} will be taken out of ${file.ingestion_name} and its datasets.`
    : "It will never be loaded.";
  const requests = file.requests > 1 ? ` It holds ${counted(file.requests, "JSON request")}; all of them go.` : "";
  if (await confirmed(`Undo ${file.file_name}?`, effect + requests, "Undo the file")) {
    await remove(pathOf(file), { all_requests: file.requests > 1 });
  }
}
