// Starting a pipeline run, and showing the results of runs.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { badge, hint, link, listTable, notes, toast, when } from "./widgets.js";

const TONES = { completed: "good", failed: "bad", running: "busy" };
const OUTCOMES = { completed: "The run has ended.", failed: "Not everything could be loaded.", running: "Still loading." };
const TRIGGERS = {
  request: "a request", schedule: "its schedule", arrival: "a file's arrival", "file-status": "a request for one file",
};

export async function runNow(pipeline) {
  const run = await post("ingestion/pipeline", { pipeline_name: pipeline });
  const problems = problemsOf(run);
  const tone = run.status === "completed" && problems.length ? "warn" : TONES[run.status];
  toast(tone, outcomeOf(run), notes(problems));
}

export const runsTable = (runs) =>
  listTable("Runs", [
    { title: "Pipeline", cell: (run) => h("td.name", run.pipeline_name) },
    { title: "State", cell: (run) => badge(TONES[run.status], run.status) },
    { title: "Outcome", cell: (run) => h("td.outcome", outcomeOf(run), problemsOf(run).map((each) => hint(each))) },
    { title: "Started by", cell: (run) => TRIGGERS[run.trigger] },
    { title: "Started", cell: (run) => when(run.started_at) },
  ], runs);

function outcomeOf({ status, files, rows }) {
  if (files == null) return OUTCOMES[status]; // a token that is confined to some rows is told no counts
  const loaded = `${counted(files, "file")} with ${counted(rows, "row")}`;
  if (status === "running") return files ? `Loaded ${loaded} so far.` : "Still loading.";
  if (status === "failed") return files ? `Loaded ${loaded}, but not everything:` : "Nothing could be loaded:";
  return files ? `Loaded ${loaded}.` : "Nothing was waiting to be loaded.";
}

/** The service names a file as "march.csv (file 7)", or in older runs "(pid 7)". Here its number becomes a link. */
function withFileLinks(message) {
  const parts = message.split(/(?<=\()(?:file|pid) (\d+)(?=\))/);
  return parts.map((part, index) => (index % 2 ? link(`#/files/${part}`, `file ${part}`) : part));
}

/** A run's errors, and the rows that a dataset left out, which are missing from its figures. */
function problemsOf(run) {
  const leftOut = (report, kind, reason) => {
    if (!report[kind]) return [];
    const example = Object.entries(report[`${kind}_keys`][0]).map(([name, value]) => `${name} ${asText(value)}`);
    const rows = counted(report[kind], "row");
    return `${report.dataset} leaves out ${rows} with ${reason}, such as ${example.join(", ")}.`;
  };
  const joinProblems = (report) =>
    [leftOut(report, "unmatched", "no match"), leftOut(report, "ambiguous", "several matches")];
  return [...run.errors.map(withFileLinks), ...run.datasets.flatMap(joinProblems).flat()];
}
