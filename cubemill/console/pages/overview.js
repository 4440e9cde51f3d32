// The first page: how ingestion is going.

import { dailyChart } from "../components/charts.js";
import { fileLink, filesTable } from "../components/file-status.js";
import { liveRegion } from "../components/live-region.js";
import {
  badge, buttonLink, card, empty, figure, heading, hint, link, select, table, when,
} from "../components/widgets.js";
import { get, withQuery } from "../lib/api.js";
import { inWords } from "../lib/cron-words.js";
import { h } from "../lib/dom.js";
import { ZONE, count, counted, dayName } from "../lib/format.js";
import { plainReason } from "../lib/reasons.js";
import { may } from "../lib/session.js";

const PERIODS = [7, 30, 90].map((days) => [days, `Last ${days} days`]);
const DEFAULT_DAYS = 30;
const ITEMS_SHOWN = 5;

export async function overviewPage({ signal }) {
  const period = select(PERIODS, DEFAULT_DAYS, { "aria-label": "Period", onchange: () => content.refresh() });
  const content = await liveRegion(signal, () => fetchOverview(period.value), overview);
  return [
    heading("Overview", "What has come in, what is waiting, and what needs a look.",
      period, may("send") && buttonLink("#/upload", "Upload a file", "primary")),
    content.element,
  ];
}

const fetchOverview = (days) =>
  Promise.all([
    get("ingestion/overview", { days, timezone: ZONE }),
    get("spec/schedule"),
    get("ingestion/files", { size: ITEMS_SHOWN }),
  ]);

function overview([{ days, backlog, failures, failed_files: failureCount }, { schedules }, { files }]) {
  if (files.length === 0) return welcome();
  const total = (name) => days.reduce((sum, day) => sum + day[name], 0);
  const waiting = backlog.oldest && [
    `${counted(backlog.rows, "row")}; `, link(`#/files/${backlog.oldest.pid}`, "oldest"), " ",
    when(backlog.oldest.created_at),
  ];
  return [
    h("div.figures",
      figure("Files received", total("files"), `since ${dayName(days[0].day)}`),
      figure("Rows accepted", total("accepted"), "passed validation"),
      figure("Rows rejected", total("rejected"), "each kept with its reason", "bad"),
      figure("Files waiting", backlog.files, waiting ?? "nothing waits to load", "warn"),
    ),
    card(["Rows by day", h("span.key.accepted", "Accepted"), h("span.key.rejected", "Rejected")],
      dailyChart(days), h("details", { id: "daily table" }, h("summary", "As a table"), dailyTable(days))),
    h("div.halves", recentFailures(failures, failureCount), nextRuns(schedules)),
    card(["Latest files", link("#/files", "All files")], filesTable(files)),
  ];
}

const welcome = () =>
  h("div.card", empty("No files yet",
    "Cubemill validates each row of a file against a spec, loads the good rows, and hands back the others to correct.",
    may("send") && buttonLink("#/upload", "Upload your first file", "primary")));

function dailyTable(days) {
  const counts = (title, name) => ({ title, numeric: true, cell: (day) => count(day[name]) });
  const columns = [counts("Files", "files"), counts("Accepted", "accepted"), counts("Rejected", "rejected")];
  return table("Rows by day", [{ title: "Day", cell: (each) => dayName(each.day) }, ...columns], days.toReversed());
}

function recentFailures(failures, total) {
  const item = (file) => h("li", h("div", fileLink(file), hint(plainReason(file.error))), when(file.updated_at));
  const shown = total > failures.length ? `; these are the latest ${failures.length}` : "";
  const summary = total ? `${counted(total, "file")} failed in this period${shown}.` : "No file has failed in this period.";
  return card(["Recent failures", link(withQuery("#/files", { status: "Error" }), "All failures")],
    hint(summary), total > 0 && h("ul.items", failures.map(item)));
}

function nextRuns(schedules) {
  const due = ({ next_runs: [next] }) => (next ? Date.parse(next) : Number.MAX_VALUE);
  // A paused schedule goes first, as its files pile up until someone notices.
  const shown = schedules.toSorted((a, b) => b.paused - a.paused || due(a) - due(b)).slice(0, ITEMS_SHOWN);
  const item = (schedule) =>
    h("li",
      h("div", h("strong", schedule.pipeline_name), hint(inWords(schedule))),
      schedule.paused && h("div", badge("warn", "paused")),
      schedule.next_runs.length > 0 && when(schedule.next_runs[0]));
  return card(["Next runs", link("#/schedules", "All schedules")],
    shown.length ? h("ul.items", shown.map(item)) : hint("Nothing is scheduled: files are loaded by hand."),
    schedules.length > shown.length && hint(`And ${count(schedules.length - shown.length)} more.`));
}
