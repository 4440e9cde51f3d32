// When each pipeline runs, and how its last runs went.

import { noSpecs } from "../components/no-specs.js";
import { runNow, runsTable } from "../components/runs.js";
import {
  badge, button, card, confirmed, field, form, heading, hint, region, row, select,
} from "../components/widgets.js";
import { get, post, put, remove } from "../lib/api.js";
import { inWords } from "../lib/cron-words.js";
import { h } from "../lib/dom.js";
import { ZONE, capitalised, dateTime } from "../lib/format.js";
import { may } from "../lib/session.js";

const RUNS_SHOWN = 15;
const TIMES_SHOWN = 3;
const PRESETS = [
  ["@arrival", "As files arrive"],
  ["0 * * * *", "Every hour"],
  ["0 2 * * *", "At 02:00, every day"],
  ["0 19 * * MON-FRI", "At 19:00, Monday to Friday"],
  ["", "Another rule…"],
];

export async function schedulesPage() {
  const content = region();
  const refresh = () => content.show(() => view(refresh));
  await refresh();
  return [heading("Schedules", "Validated files wait until a pipeline runs and loads them."), content.element];
}

async function view(refresh) {
  const [{ pipelines }, { schedules }, { runs }] = await Promise.all([
    get("spec/pipeline"),
    get("spec/schedule"),
    get("ingestion/runs", { size: RUNS_SHOWN }),
  ]);
  if (pipelines.length === 0) return noSpecs();
  const scheduleOf = (name) => schedules.find((each) => each.pipeline_name === name);
  const entries = pipelines
    .map(({ pipeline_name: name, loads }) => ({ name, loads, schedule: scheduleOf(name) }))
    .sort((a, b) => !a.schedule - !b.schedule);
  return [
    card("Pipelines", h("ul.items.pipelines", entries.map((entry) => pipelineItem(entry, refresh)))),
    may("edit") && card("Set a schedule", scheduleForm(entries, refresh)),
    card("Latest runs", runs.length ? runsTable(runs) : hint("Nothing has run yet.")),
  ];
}

function pipelineItem({ name, loads, schedule }, refresh) {
  return h("li",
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
  const toggle = schedule?.paused ? "resume" : "pause";
  const action = (text, id, act) =>
    button(text, () => act().then(refresh), { id: `${id} ${name}`, "aria-label": `${text}: ${name}` });
  const unschedule = async () => {
    const question = `Remove the schedule of ${name}?`;
    if (await confirmed(question, "Its files will wait to be loaded by hand.", "Remove")) await remove(path);
  };
  return row(
    action("Run now", "run", () => runNow(name)),
    schedule && [
      action(capitalised(toggle), "toggle", () => put(`${path}/${toggle}`)),
      action("Remove", "remove", unschedule),
    ],
  );
}

function scheduleForm(entries, refresh) {
  const pipeline = select(entries.map(({ name }) => [name, name]));
  const rule = h("input", { value: PRESETS[0][0], required: true });
  const preset = select(PRESETS);
  rule.addEventListener("input", () => {
    preset.value = "";
  });
  preset.addEventListener("change", () => {
    rule.value = preset.value;
  });
  const zone = h("input", { value: ZONE, required: true });
  const body = () => ({ pipeline_name: pipeline.value, scheduled_at: rule.value, timezone: zone.value });
  return form("Save schedule", () => post("spec/schedule", body()).then(refresh),
    h("div.fields",
      field("Pipeline", pipeline), field("When", preset), field("Cron rule", rule), field("Time zone", zone)));
}
