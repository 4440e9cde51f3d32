// Adding a source, or changing one.

import { configEditor, named } from "../components/source-config.js";
import { card, field, form, heading, hint, link, notice, select } from "../components/widgets.js";
import { post, put } from "../lib/api.js";
import { KINDS, allSpecs } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { ZONE } from "../lib/format.js";
import { SOURCE_TYPES, typeOf } from "../lib/source-types.js";
import { allSources, sourceHref, sourcePath } from "../lib/sources.js";

const NEW = { source_type: "folder", source_config: {}, ingestion_type: "event", timezone: ZONE };
const MODES = [["INCREMENTAL", "Only what is new"], ["FULL", "Everything, replacing its rows"]];
const ON_CHANGE = [["", "Not stated"], ["replace", "A correction: replace it"], ["append", "Further data: add it"]];
const PRESETS = [
  ["", "Only when asked"],
  ["*/15 * * * *", "Every 15 minutes"],
  ["0 * * * *", "Every hour"],
  ["0 6 * * *", "At 06:00, every day"],
];

/** The form that edits the source `stored`, or without it adds a new source. */
export async function sourceForm(stored) {
  const [specs, sources] = await Promise.all([allSpecs(), allSources()]);
  const source = stored ?? NEW;
  const others = sources.filter((each) => each.id !== source.id);
  const credentials = source.data_credentials;
  const sharers = others.filter((each) => credentials && each.data_credentials?.id === credentials.id);
  const input = (name, attributes) => h("input", { value: source[name], autocomplete: "off", ...attributes });
  const types = new Set([source.source_type ?? NEW.source_type, ...Object.keys(SOURCE_TYPES)]);
  const controls = {
    name: input("name", { required: true, maxlength: 255 }),
    description: input("description"),
    source_type: select([...types].map((name) => [name, typeOf(name).title]), source.source_type),
    ingestion_name: input("ingestion_name", { required: !source.routes?.length, list: "fed-specs", oninput: followSpec }),
    ingestion_type: select(Object.keys(KINDS).map((kind) => [kind, kind]), source.ingestion_type),
    mode: select(MODES, source.mode, { onchange: showWhatApplies }),
    on_change: select(ON_CHANGE, source.on_change),
    poll_schedule: input("poll_schedule", { oninput: followRule }),
    timezone: input("timezone", { required: true }),
    after: select([["", "None"], ...others.map((each) => [each.id, each.name])], source.after),
  };
  const preset = select([...PRESETS, [" ", "Another rule…"]], null, { onchange: followPreset });
  const onChangeField = field(named("A changed file is", "on_change"), controls.on_change);
  const editorSlot = h("div");
  const editors = {}; // each type keeps what was typed for it
  const editor = () => editors[controls.source_type.value];

  function followType() {
    const name = controls.source_type.value;
    const config = name === source.source_type ? source.source_config : {};
    editors[name] ??= configEditor(typeOf(name), config, credentials?.secret_names ?? []);
    fill(editorSlot, editor().element);
    showWhatApplies();
  }

  function showWhatApplies() {
    const isIrrelevant = typeOf(controls.source_type.value).isImmutable || controls.mode.value === "FULL";
    onChangeField.hidden = isIrrelevant && !controls.on_change.value;
  }

  function followSpec() {
    const spec = specs.find((each) => each.name === controls.ingestion_name.value);
    if (spec) controls.ingestion_type.value = spec.kind;
  }

  function followPreset() {
    controls.poll_schedule.value = preset.value;
  }

  function followRule() {
    preset.value = PRESETS.find(([rule]) => rule === controls.poll_schedule.value)?.[0] ?? " ";
  }

  async function submit() {
    const entered = Object.entries(controls).map(([name, { value }]) => [name, value.trim() || null]);
    const fields = Object.fromEntries(entered);
    const after = fields.after && Number(fields.after);
    const body = { ...fields, after, source_config: editor().config(), updated_at: stored?.updated_at };
    const saved = await save(stored, body, editor().secrets());
    location.hash = sourceHref(saved);
  }

  controls.source_type.addEventListener("change", followType);
  followType();
  followRule();
  return [
    heading(stored ? `Edit ${stored.name}` : "Add a source",
      source.status === "ACTIVE" ? "Changes hold from its next pull." : "Nothing is fetched until you activate it.",
      link(stored ? sourceHref(stored) : "#/sources", "Cancel")),
    h("div.source-form", form("Save source", submit,
      card("Where from",
        h("div.fields",
          field("Name", controls.name), field("Type", controls.source_type),
          field("Description", controls.description)),
        editorSlot,
        sharers.length > 0 && notice("warn", `Its secrets also serve ${sharers.map((each) => each.name).join(", ")}.`)),
      card("Where to",
        hint("Choose a spec, or give a new name to have one inferred from the first file."),
        h("div.fields",
          field("Spec", controls.ingestion_name), field("Kind", controls.ingestion_type),
          field("Each pull takes", controls.mode), onChangeField),
        h("datalist", { id: "fed-specs" }, specs.map((each) => !each.isDerived && h("option", each.name)))),
      card("When",
        h("div.fields",
          field("Pull", preset), field("Cron rule", controls.poll_schedule), field("Time zone", controls.timezone),
          field("Also after each pull of", controls.after))))),
  ];
}

async function save(stored, fields, secrets) {
  const credentials = stored?.data_credentials;
  const entries = Object.entries(secrets);
  if (!credentials) {
    const body = entries.length ? { ...fields, data_credentials: { credentials: secrets } } : fields;
    return stored ? put(sourcePath(stored), body) : post("data_sources", body);
  }
  const isStored = ([name]) => credentials.secret_names.includes(name);
  const saveSecrets = async (some) => {
    if (some.length) await put(`data_credentials/${credentials.id}`, { credentials: Object.fromEntries(some) });
  };
  // New secrets go first, as the new settings may refer to them. Changed secrets go last, so that if the settings are
  // refused, the source keeps its old settings with its old secrets.
  await saveSecrets(entries.filter((entry) => !isStored(entry)));
  const saved = await put(sourcePath(stored), fields);
  await saveSecrets(entries.filter(isStored));
  return saved;
}
