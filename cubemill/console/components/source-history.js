// A source's pulls and the files that they fetched, kept up to date while the page is open.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { wordingFor } from "../lib/setting-labels.js";
import { isUnderWay, sourcePath } from "../lib/sources.js";
import { rejectedCount } from "./file-status.js";
import { liveRegion } from "./live-region.js";
import { pager } from "./pager.js";
import { runNow } from "./runs.js";
import { outcomeBadge, remarkOnPull } from "./source-status.js";
import { button, buttonLink, card, empty, figure, hint, link, listTable, notice, row, when } from "./widgets.js";

const PAGE_SIZE = 10;
const TRIGGERS = {
  activate: "a request", request: "a request", schedule: "its schedule", after: "another source", file: "a request for a file",
};

const COUNTS = [
  { title: "Accepted", numeric: true, cell: (each) => count(each.records) },
  { title: "Rejected", numeric: true, cell: (each) => rejectedCount(each.errors) },
];

export async function sourceHistory(source, signal) {
  const path = `${sourcePath(source)}/metrics`;
  const pages = { pulls: 1, files: 1 };
  const plain = await wordingFor(source.source_type);
  const reworded = (page) => ({ ...page, metrics: page.metrics.map((each) => ({ ...each, error: plain(each.error) })) });
  const refresh = () => content.refresh();
  const pagerOf = (noun, reply) =>
    pager(noun, reply, (wanted) => {
      pages[noun] = wanted;
      return refresh();
    });

  async function fetchAll() {
    const [totals, stats, pulls, files, waiting] = await Promise.all([
      get(path),
      get(`${path}/files_stats`),
      get(`${path}/run_summary`, { page: pages.pulls, size: PAGE_SIZE }),
      get(`${path}/files_raw`, { page: pages.files, size: PAGE_SIZE }),
      latestWaitingFile(path),
    ]);
    return { totals, stats, pulls: reworded(pulls), files: reworded(files), waiting };
  }

  function view({ totals, stats, pulls, files, waiting }) {
    if (pulls.page === 1 && pulls.metrics.length === 0) {
      return h("div.card", empty("No pulls yet", "Preview shows what it would fetch. Activate starts the first pull."));
    }
    return [
      waiting && reasonForWaiting(waiting, refresh),
      h("div.figures",
        figure("Rows accepted", totals.records, "in all its pulls, even if since replaced"),
        figure("Rows rejected", totals.errors, null, "bad"),
        figure("Files failed", stats.metrics.ERROR, "at their latest attempt", "bad"),
        figure("Bytes fetched", totals.size)),
      card("Pulls", pullsTable(pulls.metrics), pagerOf("pulls", pulls)),
      card("Files", files.metrics.length ? filesTable(files.metrics) : hint("It has fetched no file yet."),
        pagerOf("files", files)),
    ];
  }

  const isBusy = ({ pulls, stats, waiting }) =>
    pulls.metrics.some((pull) => isUnderWay(pull) || (pull.status === "IN_PROGRESS" && !waiting)) || stats.metrics.IN_PROGRESS > 0;
  const content = await liveRegion(signal, fetchAll, view, isBusy);
  return content;
}

/** The entry of the source's latest file that waits for a schedule or for a person, if it has one. */
async function latestWaitingFile(path) {
  const { metrics: [fetched] } = await get(`${path}/files_raw`, { status: "NOT_STARTED", size: 1 });
  const file = fetched?.pid && (await get(`ingestion/files/${fetched.pid}`));
  return ["on_request", "on_schedule"].includes(file?.loads) ? file : null;
}

function reasonForWaiting({ ingestion_name: spec, loads }, refresh) {
  const reason = loads === "on_schedule"
    ? `Its files wait for the next scheduled load of ${spec}.`
    : `Its files wait, as ${spec} has no schedule that loads it, or only one that is paused.`;
  const loadNow = button("Load now", () => runNow(`${spec}_pipeline`).then(refresh), { id: "Load now" });
  return notice("warn", h("div", reason), row(buttonLink("#/schedules", "See the schedules"), loadNow));
}

const outcome = (item, remark, time) => h("td.outcome", row(outcomeBadge(item), time), hint(remark));

const pullsTable = (pulls) =>
  listTable("Pulls", [
    { title: "Outcome", cell: (run) => outcome(run, remarkOnPull(run), when(run.created_at)) },
    ...COUNTS,
    { title: "Files", numeric: true, cell: (run) => count(run.files) },
    { title: "Started by", cell: (run) => TRIGGERS[run.trigger] },
  ], pulls);

function remarkOnFile({ duplicate_of: original, file_status: status, error }) {
  if (error) return error;
  if (original) return ["A copy of ", link(`#/files/${original}`, `file ${original}`), ", so not loaded"];
  return { Deleted: "Since undone or replaced" }[status];
}

const filesTable = (files) =>
  listTable("Files", [
    { title: "File", cell: (file) => h("td.name", file.pid ? link(`#/files/${file.pid}`, file.path) : file.path) },
    { title: "Outcome", cell: (file) => outcome(file, remarkOnFile(file)) },
    ...COUNTS,
    { title: "Fetched", cell: (file) => when(file.created_at) },
  ], files);
