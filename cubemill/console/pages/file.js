// One file's page, which keeps itself up to date.

import { value } from "../components/cells.js";
import { fileActions, reingest } from "../components/file-actions.js";
import {
  STATES, acceptedRows, fileHref, filePath, isLoaded, openRows, rowsToCorrect, stateBadge,
} from "../components/file-status.js";
import { datasetCounts, keyCounts } from "../components/key-counts.js";
import { liveRegion } from "../components/live-region.js";
import { questionNotice } from "../components/question.js";
import { rejectedRowsCard } from "../components/rejected-rows.js";
import { runNow } from "../components/runs.js";
import { unmatchedNotice } from "../components/unmatched.js";
import {
  button, buttonLink, card, empty, figure, heading, hint, link, notes, notice, region, table,
} from "../components/widgets.js";
import { get } from "../lib/api.js";
import { allSpecs, specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, counted, dateTime } from "../lib/format.js";
import { plainReason } from "../lib/reasons.js";
import { may } from "../lib/session.js";
import { rowsOfFileHref } from "../lib/view.js";

const USUAL_STATUSES = ["Upload_in_progress", "Uploaded", "Processing", "Archived"];
const FINAL = ["Ready_to_archive", "Archived", "Error", "Deleted"];
const WARNINGS_SHOWN = 20;

export async function filePage({ id, signal }) {
  // These are drawn again only when they change themselves, so that a correction is not lost while it is typed.
  const [rejected, details] = [part(), part()];
  const fetchFile = () => get(filePath({ pid: encodeURIComponent(id) }));
  let summary;

  function view(file) {
    const openCount = may("send") && file.file_status !== "Upload_in_progress" ? openRows(file) : 0;
    rejected.update(openCount, () => openCount > 0 && rejectedRowsCard(file, openCorrection));
    details.update([file.file_status, file.notes], () => detailsOf(file));
    return summaryOf(file, () => summary.refresh());
  }

  function openCorrection({ pid }) {
    if (!signal.aborted) location.hash = fileHref(pid);
  }

  try {
    summary = await liveRegion(signal, fetchFile, view, (file) => !FINAL.includes(file.file_status));
  } catch (error) {
    if (error.status === 404 || error.status === 400) return noSuchFile();
    throw error;
  }
  return [summary.element, rejected.element, details.element];
}

function part() {
  const { element, show } = region();
  let shown;
  function update(state, build) {
    if (JSON.stringify(state) !== shown) show(build);
    shown = JSON.stringify(state);
  }
  return { element, update };
}

const noSuchFile = () => [
  heading("No such file"),
  empty("No file that you may see has this number", "Check the address.", link("#/files", "All files")),
];

function summaryOf(file, refresh) {
  const spec = file.ingestion_name;
  const relatives = relativesOf(file);
  return [
    heading(file.file_name, [`File ${file.pid}, sent by ${file.sender} to `, link(specHref(spec), spec)],
      fileActions(file, refresh),
      may("read") && isLoaded(file) && buttonLink(rowsOfFileHref(file), "See its rows", "primary")),
    file.error != null && file.replaced_by == null && errorOf(file, refresh),
    file.file_status === "Uploaded" && file.loads !== "on_arrival" && waiting(file, refresh),
    card(["Timeline", h("span", { role: "status" }, stateBadge(file))],
      timeline(file),
      relatives.length > 0 && notes(relatives)),
    file.file_status !== "Upload_in_progress" && h("div.figures",
      figure("Rows read", file.total_data_count, counted(file.filesize, "byte")),
      figure("Accepted", acceptedRows(file), STATES[file.file_status].meaning),
      figure("Still to correct", rowsToCorrect(file), ofRejected(file), "bad"),
      file.warning_count > 0 && figure("Warnings", file.warning_count, "on accepted rows", "warn")),
    keyCounts(file),
    datasetCounts(file),
  ];
}

function ofRejected({ error_data_count: rejected, non_data_count: notData }) {
  const totals = notData > 0 ? `; ${count(notData)} left out as totals, notes or headers` : "";
  return `of ${count(rejected)} rejected${totals}`;
}

function errorOf(file, refresh) {
  if (file.choices.length === 0 || !file.may_change) return notice("bad", plainReason(file.error));
  return questionNotice(file.error, file.choices, (choice) => reingest(file, choice.options, refresh));
}

function relativesOf(file) {
  const sentence = (start, pids) =>
    pids.length > 0 && [start, pids.map((pid, index) => [index > 0 && ", ", link(fileHref(pid), `file ${pid}`)]), "."];
  const one = (pid) => (pid == null ? [] : [pid]);
  return [
    sentence(isLoaded(file) ? "It replaces " : "It was sent to replace ", file.replaced_files),
    sentence("It was replaced by ", one(file.replaced_by)),
    sentence("Its rejected rows are corrected in ", file.corrections),
    sentence("It holds corrected rows of ", one(file.parent)),
    sentence("It was taken out together with ", one(file.deleted_with)),
  ].filter(Boolean);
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
  const isArchived = history.some(({ status }) => status === "Archived");
  const reached = history.filter(({ status }) => status !== "Ready_to_archive" || !isArchived);
  const ahead = FINAL.includes(now) ? [] : USUAL_STATUSES.slice(USUAL_STATUSES.indexOf(now) + 1);
  const reachedClass = (status) => ({ Error: "failed", Deleted: "undone" })[status] ?? "done";
  const step = ({ status, at }) =>
    h("li", { class: at ? reachedClass(status) : "ahead" },
      h("strong", STATES[status].name), hint(STATES[status].meaning), at && h("time", { datetime: at }, dateTime(at)));
  return h("ol.timeline", reached.map(step), ahead.map((status) => step({ status })));
}

async function detailsOf(file) {
  // `next` names the request that loads the file. The page has a button for that.
  const remarks = file.notes.filter((note) => note !== file.next);
  const hasWarnings = file.warning_count > 0 && file.file_status !== "Deleted" && file.bytes_kept && may("send");
  return [
    file.unmatched_row_count > 0 && may("read") && (await unmatchedNow(file)),
    hasWarnings && (await warningsCard(file)),
    remarks.length > 0 && card("Notes", notes(remarks)),
  ];
}

/** The file's own count is as at its load. Its datasets know what holds now. */
async function unmatchedNow(file) {
  const datasets = (await allSpecs()).filter((spec) => spec.inputs.includes(file.ingestion_name));
  return datasets.map(unmatchedNotice);
}

async function warningsCard(file) {
  const { warnings } = await get(`${filePath(file)}/warnings`, { size: WARNINGS_SHOWN });
  const isSample = warnings.length < file.warning_count;
  return card(["Rows with warnings", isSample && hint(`The first ${warnings.length} of ${count(file.warning_count)}`)],
    table("Warnings", [
      { title: "Row", cell: (warning) => h("td.row-number", warning.row) },
      { title: "Column", cell: (warning) => warning.column },
      { title: "Value", cell: (warning) => value(warning.value) },
      { title: "Warning", cell: (warning) => warning.message },
    ], warnings));
}
