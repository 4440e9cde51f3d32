// One file's page, which keeps itself up to date.

import { value } from "../components/cells.js";
import { fileActions, reingest } from "../components/file-actions.js";
import { STATES, acceptedRows, fileHref, filePath, isLoaded, openRows, stateBadge } from "../components/file-status.js";
import { keyCounts } from "../components/key-counts.js";
import { questionNotice } from "../components/question.js";
import { rejectedRowsCard } from "../components/rejected-rows.js";
import { runNow } from "../components/runs.js";
import {
  button, buttonLink, card, empty, figure, heading, hint, link, notes, notice, region, table,
} from "../components/widgets.js";
import { get, withQuery } from "../lib/api.js";
import { dataHref, specHref } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, counted, dateTime } from "../lib/format.js";
import { inPlainWords } from "../lib/reasons.js";
import { may } from "../lib/session.js";

const USUAL_STATUSES = ["Upload_in_progress", "Uploaded", "Processing", "Archived"];
const FINAL = ["Ready_to_archive", "Archived", "Error", "Deleted"];
const POLL_MILLISECONDS = { moving: 500, waiting: 1000, final: 10_000 };
const WARNINGS_SHOWN = 20;

export async function filePage({ id, signal }) {
  // Each part is drawn again only when it changes, so that polling clears neither a selection nor a typed correction.
  const [summary, rejected, details] = [part(), part(), part()];
  let timer;

  async function draw() {
    const file = await get(filePath({ pid: encodeURIComponent(id) }));
    const openCount = may("send") && file.file_status !== "Upload_in_progress" ? openRows(file) : 0;
    rejected.update(openCount, () => openCount > 0 && rejectedRowsCard(file, openCorrection));
    details.update([file.file_status, file.notes], () => detailsOf(file));
    await summary.update(file, () => summaryOf(file, refresh));
    if (FINAL.includes(file.file_status)) return POLL_MILLISECONDS.final;
    return file.loads === "on_request" || file.loads === "on_schedule" ? POLL_MILLISECONDS.waiting : POLL_MILLISECONDS.moving;
  }

  async function refresh() {
    const delay = await draw().catch(showFailure);
    clearTimeout(timer);
    if (delay) timer = setTimeout(() => signal.aborted || refresh(), delay);
  }

  async function showFailure(error) {
    const isMissing = error.status === 404 || error.status === 400;
    await summary.update(error.message, () => (isMissing ? noSuchFile() : notice("bad", error.message)));
    return isMissing ? null : POLL_MILLISECONDS.waiting;
  }

  function openCorrection({ pid }) {
    if (!signal.aborted) location.hash = fileHref(pid);
  }

  await refresh();
  return [summary.element, rejected.element, details.element];
}

function part() {
  const { element, show } = region();
  let shown;
  function update(state, build) {
    if (JSON.stringify(state) === shown) return;
    shown = JSON.stringify(state);
    return show(build);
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
      may("read") && isLoaded(file) && buttonLink(withQuery(dataHref(spec), { file: file.pid }), "See its rows", "primary")),
    file.error != null && file.replaced_by == null && errorOf(file, refresh),
    file.file_status === "Uploaded" && file.loads !== "on_arrival" && waiting(file, refresh),
    card(["Timeline", h("span", { role: "status" }, stateBadge(file))], timeline(file), relatives.length > 0 && notes(relatives)),
    file.file_status !== "Upload_in_progress" && h("div.figures",
      figure("Rows read", file.total_data_count, counted(file.filesize, "byte")),
      figure("Accepted", acceptedRows(file), STATES[file.file_status].meaning),
      figure("Still to correct", openRows(file), `of ${count(file.error_data_count)} rejected`, "bad"),
      file.warning_count > 0 && figure("Warnings", file.warning_count, "on accepted rows", "warn")),
    keyCounts(file),
  ];
}

function errorOf(file, refresh) {
  if (file.choices.length === 0 || !file.may_change) return notice("bad", inPlainWords(file.error));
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
  return [hasWarnings && (await warningsCard(file)), remarks.length > 0 && card("Notes", notes(remarks))];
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
