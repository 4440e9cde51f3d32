// A source's pulls and the files that they fetched, kept up to date while the page is open.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { isIdle, sourcePath } from "../lib/sources.js";
import { rejectedCount } from "./file-status.js";
import { outcomeBadge } from "./source-status.js";
import { button, card, empty, figure, hint, link, notice, region, row, table, when } from "./widgets.js";

const PAGE_SIZE = 10;
const POLL_MILLISECONDS = { busy: 1000, idle: 10_000 };
const TRIGGERS = {
  activate: "request", request: "request", schedule: "schedule", after: "another source", file: "request for a file",
};

const COUNTS = [
  { title: "Accepted", numeric: true, cell: (each) => count(each.records) },
  { title: "Rejected", numeric: true, cell: (each) => rejectedCount(each.errors) },
];

export async function sourceHistory(source, signal) {
  const content = region();
  const pages = { run_summary: 1, files_raw: 1 };
  const path = `${sourcePath(source)}/metrics`;
  const list = (view) => get(`${path}/${view}`, { page: pages[view], size: PAGE_SIZE });
  let shown, timer;

  const pager = (view, noun, { page, next_page: next }) => {
    const turnTo = (wanted) => {
      pages[view] = wanted;
      return refresh();
    };
    const to = (text, wanted) =>
      button(`${text} ${noun}`, () => turnTo(wanted), { id: `${text} ${noun}`, disabled: !wanted });
    return (page > 1 || next != null) && row(to("Newer", page - 1), to("Older", next));
  };

  function view([totals, pulls, files, stats]) {
    if (pulls.page === 1 && pulls.metrics.length === 0) {
      return h("div.card", empty("No pulls yet", "Preview shows what it would fetch. Activate starts the first pull."));
    }
    return [
      h("div.figures",
        figure("Rows accepted", totals.records, "in all its pulls, even if since replaced"),
        figure("Rows rejected", totals.errors, null, "bad"),
        figure("Files failed", stats.metrics.ERROR, "at their latest attempt", "bad"),
        figure("Bytes fetched", totals.size)),
      card("Pulls", pullsTable(pulls.metrics), pager("run_summary", "pulls", pulls)),
      card("Files", files.metrics.length ? filesTable(files.metrics) : hint("It has fetched no file yet."),
        pager("files_raw", "files", files)),
    ];
  }

  async function refresh() {
    const requests = [get(path), list("run_summary"), list("files_raw"), get(`${path}/files_stats`)];
    const found = await Promise.all(requests).catch((error) => error);
    const hasFailed = found instanceof Error;
    const state = hasFailed ? found.message : JSON.stringify(found);
    if (state !== shown) content.show(() => (hasFailed ? notice("bad", state) : view(found)));
    shown = state;
    const isBusy = !hasFailed && found[1].metrics.some((run) => ["NOT_STARTED", "IN_PROGRESS"].includes(run.status));
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!signal.aborted) refresh();
    }, POLL_MILLISECONDS[isBusy ? "busy" : "idle"]);
  }

  await refresh();
  return { element: content.element, refresh };
}

const outcome = (item, remark, time) => h("td.outcome", row(outcomeBadge(item), time), hint(item.error ?? remark));

function remarkOn(run) {
  const { status, finished_at: finished, unsettled } = run;
  if (unsettled) return `${count(unsettled)} still being written, and left for the next pull`;
  if (status === "IN_PROGRESS" && finished) return "Fetched, but not all loaded yet";
  return isIdle(run) && "Nothing new";
}

const pullsTable = (pulls) =>
  table("Pulls", [
    { title: "Outcome", cell: (run) => outcome(run, remarkOn(run), when(run.created_at)) },
    ...COUNTS,
    { title: "Files", numeric: true, cell: (run) => count(run.files) },
    { title: "Started by", cell: (run) => TRIGGERS[run.trigger] },
  ], pulls);

function remarkOnFile({ duplicate_of: original, file_status: status }) {
  if (original) return ["A copy of ", link(`#/files/${original}`, `file ${original}`), ", so not loaded"];
  return { Uploaded: "Open it to load it now", Deleted: "Since undone or replaced" }[status];
}

const filesTable = (files) =>
  table("Files", [
    { title: "File", cell: (file) => (file.pid ? link(`#/files/${file.pid}`, file.path) : file.path) },
    { title: "Outcome", cell: (file) => outcome(file, remarkOnFile(file)) },
    ...COUNTS,
    { title: "Fetched", cell: (file) => when(file.created_at) },
  ], files);
