// Starting a pipeline run, and showing the results of runs.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { asText } from "../lib/json.js";
import { badge, hint, notes, table, toast, when } from "./widgets.js";

const TONES = { completed: "good", failed: "bad", running: "busy" };

export async function runNow(pipeline) {
  const run = await post("ingestion/pipeline", { pipeline_name: pipeline });
  const problems = problemsOf(run);
  const tone = run.status === "completed" && problems.length ? "warn" : TONES[run.status];
  toast(tone, `${run.message}: ${counted(run.files, "file")}, ${counted(run.rows, "row")}.`, notes(problems));
}

export const runsTable = (runs) =>
  table("Runs", [
    { title: "Pipeline", cell: (run) => h("div", run.pipeline_name, problemsOf(run).map((each) => hint(each))) },
    { title: "State", cell: (run) => badge(TONES[run.status], run.status) },
    { title: "Files", numeric: true, cell: (run) => count(run.files) },
    { title: "Rows", numeric: true, cell: (run) => count(run.rows) },
    { title: "Started by", cell: (run) => run.trigger },
    { title: "Started", cell: (run) => when(run.started_at) },
  ], runs);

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
  return [...run.errors, ...run.datasets.flatMap(joinProblems).flat()];
}
