// The first page: how ingestion is going.

import { dailyChart } from "../components/charts.js";
import { fileLink, filesTable } from "../components/file-status.js";
import {
  buttonLink, card, empty, figure, heading, hint, link, region, select, table, when,
} from "../components/widgets.js";
import { get, withQuery } from "../lib/api.js";
import { inWords } from "../lib/cron-words.js";
import { h } from "../lib/dom.js";
import { ZONE, count, counted, dayName } from "../lib/format.js";
import { may } from "../lib/session.js";

const PERIODS = [7, 30, 90].map((days) => [days, `Last ${days} days`]);
const DEFAULT_DAYS = 30;
const ITEMS_SHOWN = 5;

export async function overviewPage() {
  const content = region();
  const show = (days) => content.show(() => overview(days));
  await show(DEFAULT_DAYS);
  return [
    heading("Overview", "What has come in, what is waiting, and what needs a look.",
      select(PERIODS, DEFAULT_DAYS, { "aria-label": "Period", onchange: (event) => show(event.target.value) }),
      may("send") && buttonLink("#/upload", "Upload a file", "primary")),
    content.element,
  ];
}

async function overview(period) {
  const [{ days, backlog, failures }, { schedules }, { files }] = await Promise.all([
    get("ingestion/overview", { days: period, timezone: ZONE }),
    get("spec/schedule"),
    get("ingestion/files", { size: ITEMS_SHOWN }),
  ]);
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
      dailyChart(days), h("details", h("summary", "As a table"), dailyTable(days))),
    h("div.halves", recentFailures(failures), nextRuns(schedules)),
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

function recentFailures(failures) {
  const item = (file) => h("li", h("div", fileLink(file), hint(file.error)), when(file.updated_at));
  return card(["Recent failures", link(withQuery("#/files", { status: "Error" }), "All failures")],
    failures.length ? h("ul.items", failures.map(item)) : hint("No file has failed in this period."));
}

function nextRuns(schedules) {
  const due = ({ next_runs: [next] }) => (next ? Date.parse(next) : Number.MAX_VALUE);
  const active = schedules.filter((each) => !each.paused).sort((a, b) => due(a) - due(b)).slice(0, ITEMS_SHOWN);
  const item = (schedule) =>
    h("li",
      h("div", h("strong", schedule.pipeline_name), hint(inWords(schedule))),
      schedule.next_runs.length > 0 && when(schedule.next_runs[0]));
  return card(["Next runs", link("#/schedules", "All schedules")],
    active.length ? h("ul.items", active.map(item)) : hint("Nothing is scheduled: files are loaded by hand."));
}
