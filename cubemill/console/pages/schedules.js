// When each pipeline runs, and how its last runs went.

import { formDialog } from "../components/form-dialog.js";
import { liveRegion } from "../components/live-region.js";
import { noSpecs } from "../components/no-specs.js";
import { runNow, runsTable } from "../components/runs.js";
import { schedulePicker } from "../components/schedule-picker.js";
import { badge, button, card, confirmed, heading, hint, row } from "../components/widgets.js";
import { get, post, put, remove, withQuery } from "../lib/api.js";
import { inWords } from "../lib/cron-words.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { may, me } from "../lib/session.js";

const RUNS_SHOWN = 15;
const TIMES_SHOWN = 3;

export async function schedulesPage({ signal }) {
  const fetchAll = () =>
    Promise.all([get("spec/pipeline"), get("spec/schedule"), get("ingestion/runs", { size: RUNS_SHOWN, idle: false })]);
  const isBusy = ([, , { runs }]) => runs.some((run) => run.status === "running");
  const content = await liveRegion(signal, fetchAll, (found) => view(found, () => content.refresh()), isBusy);
  return [heading("Schedules", "Validated files wait until a pipeline runs and loads them."), content.element];
}

function view([{ pipelines }, { schedules }, { runs }], refresh) {
  if (pipelines.length === 0) return noSpecs();
  const scheduleOf = (name) => schedules.find((each) => each.pipeline_name === name);
  const entries = pipelines
    .map(({ pipeline_name: name, loads }) => ({ name, loads, schedule: scheduleOf(name) }))
    .sort((a, b) => !a.schedule - !b.schedule);
  return [
    card("Pipelines", h("ul.items.pipelines", entries.map((entry) => pipelineItem(entry, refresh)))),
    card(["Latest runs", hint("Runs that found nothing to load are left out.")],
      runs.length ? runsTable(runs) : hint("No run has loaded anything yet.")),
  ];
}

function pipelineItem({ name, loads, schedule }, refresh) {
  return h("li", { id: `pipeline ${name}`, tabindex: -1 },
    h("div", h("strong", name), hint(`loads ${loads.join(", ") || "nothing"}`)),
    h("div", schedule ? [inWords(schedule), nextRuns(schedule)] : hint("No schedule of its own")),
    may("edit") && actions(name, schedule, refresh),
  );
}

function nextRuns({ paused, next_runs: times, timezone }) {
  if (paused) return h("div", badge("warn", "paused"));
  const next = times.slice(0, TIMES_SHOWN).map((time) => h("time", { datetime: time }, dateTime(time, timezone)));
  return next.length > 0 && h("div.next-runs", "Next:", next);
}

function actions(name, schedule, refresh) {
  const path = `spec/schedule/${encodeURIComponent(name)}`;
  // Pause and Resume have different ids, so that the focus does not pass from one to the other.
  const action = (text, act) =>
    button(text, () => act().finally(refresh), { id: `${text} ${name}`, "aria-label": `${text}: ${name}` });
  const unschedule = async () => {
    const question = `Remove the schedule of ${name}?`;
    if (!(await confirmed(question, "Its files will wait to be loaded by hand.", "Remove"))) return;
    await remove(path, { version: schedule.version });
  };
  if (me.scope) return row(action("Run now", () => runNow(name))); // a schedule concerns everyone's rows
  return row(
    action("Run now", () => runNow(name)),
    action(schedule ? "Change" : "Set a schedule", () => editSchedule(name, schedule)),
    schedule && [
      schedule.paused ? action("Resume", () => put(`${path}/resume`)) : action("Pause", () => put(`${path}/pause`)),
      action("Remove", unschedule),
    ],
  );
}

function editSchedule(name, schedule) {
  const picker = schedulePicker(["@arrival", "As files arrive"], schedule?.scheduled_at, schedule?.timezone);
  const path = withQuery("spec/schedule", { version: schedule?.version ?? "none" });
  const action = () => post(path, { pipeline_name: name, scheduled_at: picker.rule(), timezone: picker.timezone() });
  const labels = { scheduled_at: "Cron rule", timezone: "Time zone" };
  return formDialog({ title: `Schedule of ${name}`, verb: "Save schedule", action, labels },
    picker.element, schedule?.paused && hint("It stays paused until you resume it."));
}
