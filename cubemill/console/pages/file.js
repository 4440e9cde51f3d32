// One file's page, polled until the file reaches a final status.

import { errorSummary } from "../components/error-summary.js";
import { STATES, acceptedRows, stateBadge, stateName } from "../components/file-status.js";
import { keyCounts } from "../components/key-counts.js";
import { runNow } from "../components/runs.js";
import {
  button, buttonLink, card, confirmed, figure, heading, hint, link, notes, notice, region, row, toast,
} from "../components/widgets.js";
import { download, get, post, remove, withQuery } from "../lib/api.js";
import { dataHref, specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { counted, dateTime } from "../lib/format.js";
import { may } from "../lib/session.js";

const USUAL_STATUSES = ["Upload_in_progress", "Uploaded", "Processing", "Ready_to_archive", "Archived"];
const FINAL = ["Archived", "Error", "Deleted"];
const POLL_MILLISECONDS = 1000;

const isLoaded = (file) => ["Ready_to_archive", "Archived"].includes(file.file_status);
const fileLinks = (pids) => pids.map((pid, index) => [index > 0 && ", ", link(`#/files/${pid}`, `file ${pid}`)]);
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
    file.replaced_files.length > 0 && ["It replaces ", fileLinks(file.replaced_files), "."],
    file.replaced_by != null && ["It was replaced by ", fileLinks([file.replaced_by]), "."],
    file.corrections.length > 0 && ["Its rejected rows are corrected in ", fileLinks(file.corrections), "."],
    file.parent != null && ["It holds corrected rows of ", fileLinks([file.parent]), "."],
    // `next` names the request that loads the file. The page has a button for that.
    ...file.notes.filter((note) => note !== file.next),
  ].filter(Boolean);
  const isValidated = file.file_status !== "Upload_in_progress";
  return [
    heading(file.file_name,
      [`File ${file.pid}, sent by ${file.sender} to `, link(specHref(spec), spec), ` version ${file.version}`],
      file.may_change && file.file_status === "Deleted" && file.bytes_kept && file.replaced_by == null &&
        button("Load again", () => reingest(file, {}, refresh), { id: "reingest" }),
      file.may_change && file.file_status !== "Deleted" && [
        button("Undo", () => undo(file, refresh), { id: "undo" }),
        buttonLink(withQuery("#/upload", { spec, replaces: file.pid }), "Replace"),
      ],
      may("read") && isLoaded(file) &&
        buttonLink(withQuery(dataHref(spec), { file: file.pid }), "See its rows", "primary")),
    file.error != null && notice("bad", h("div", file.error),
      file.may_change && choiceButtons(file.choices, (options) => reingest(file, options, refresh))),
    file.file_status === "Uploaded" && waiting(file, refresh),
    card(["Timeline", h("span", { role: "status" }, stateBadge(file))], timeline(file)),
    isValidated && h("div.figures",
      figure("Rows read", file.total_data_count, counted(file.filesize, "byte")),
      figure("Accepted", acceptedRows(file), STATES[file.file_status].meaning),
      figure("Rejected", file.error_data_count, rejectedCaption(file), "bad")),
    keyCounts(file),
    isValidated && file.error_data_count > 0 && may("send") && rejectedRows(file),
    remarks.length > 0 && card("Notes", notes(remarks)),
  ];
}

function rejectedCaption({ error_data_count: rejected, open_error_count: open }) {
  return open < rejected ? `${counted(open, "row")} still to correct` : "not loaded";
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
  const saveAs = (extension) => () => download(`errors_${file.pid}.${extension}`, `${pathOf(file)}/errors.${extension}`);
  return card(
    [
      "Rejected rows",
      button("Download for Excel", saveAs("xlsx"), { id: "download-xlsx" }),
      button("Download as CSV", saveAs("csv"), { id: "download" }),
      buttonLink(withQuery("#/upload", { spec: file.ingestion_name }), "Send corrected rows"),
    ],
    hint("Download them, correct the cells in a spreadsheet, and send that file as it is."),
    errors.element,
  );
}

const choiceButtons = (choices, answer) => row(choices.map(({ label, options }) => button(label, () => answer(options))));

/** Makes a request. If the service answers with a question, each choice makes it again with that choice's options. */
async function asking(request, options) {
  try {
    await request(options);
  } catch (error) {
    if (!error.choices) throw error;
    toast("warn", error.message, choiceButtons(error.choices, (chosen) => asking(request, { ...options, ...chosen })));
  }
}

function reingest(file, options, refresh) {
  return asking(async (given) => {
    const { pid } = await post(`${pathOf(file)}/reingest`, given);
    if (pid === file.pid) await refresh();
    else location.hash = `#/files/${pid}`;
  }, options);
}

async function undo(file, refresh) {
  const effects = [
    isLoaded(file)
      ? `Its ${counted(file.processed_data_count, "row")} will be taken out of ${file.ingestion_name} and its datasets.`
      : "It will not be loaded.",
    file.requests > 1 && `It holds ${counted(file.requests, "JSON request")}; all of them go.`,
    file.corrections.length > 0 && "The corrections of its rejected rows go too.",
    isLoaded(file) && file.replaced_files.length > 0 && "Any rows that it replaced come back.",
    file.bytes_kept ? "You can load it again from this page." : "It is no longer kept, so it cannot be loaded again.",
  ];
  if (await confirmed(`Undo ${file.file_name}?`, effects.filter(Boolean).join(" "), "Undo the file")) {
    await asking((options) => remove(pathOf(file), options).then(refresh), { all_requests: file.requests > 1 });
  }
}
