// Adding a source, or changing one.

import { post, put } from "./api.js";
import { KINDS, allSpecs } from "./catalog.js";
import { fill, h } from "./dom.js";
import { configEditor, named } from "./source-config.js";
import { SOURCE_TYPES, typeOf } from "./source-types.js";
import { allSources, sourceHref, sourcePath } from "./sources.js";
import { card, field, form, heading, hint, link, notice, select } from "./widgets.js";
import { ZONE } from "./words.js";

const NEW = { source_type: "folder", source_config: {}, ingestion_type: "event", timezone: ZONE };
const MODES = [["INCREMENTAL", "Only what is new"], ["FULL", "Everything, replacing its rows"]];
const ON_CHANGE = [["", "Not stated"], ["replace", "A correction: replace it"], ["append", "Further data: add it"]];
const USUAL_RULES = [
  ["", "Only when asked"],
  ["*/15 * * * *", "Every 15 minutes"],
  ["0 * * * *", "Every hour"],
  ["0 6 * * *", "At 06:00, every day"],
];

/** Without `stored`, it adds one. */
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
    ingestion_name: input("ingestion_name", { required: true, list: "fed-specs", oninput: followSpec }),
    ingestion_type: select(Object.keys(KINDS).map((kind) => [kind, kind]), source.ingestion_type),
    mode: select(MODES, source.mode, { onchange: showWhatApplies }),
    on_change: select(ON_CHANGE, source.on_change),
    poll_schedule: input("poll_schedule", { oninput: followRule }),
    timezone: input("timezone", { required: true }),
    after: select([["", "None"], ...others.map((each) => [each.id, each.name])], source.after),
  };
  const onchange = () => (controls.poll_schedule.value = usual.value);
  const usual = select([...USUAL_RULES, [" ", "Another rule…"]], null, { onchange });
  const onChangeField = field(named("A changed file is", "on_change"), controls.on_change);
  const place = h("div");
  const editors = {}; // each type keeps what was typed for it
  const editor = () => editors[controls.source_type.value];

  function followType() {
    const name = controls.source_type.value;
    const config = name === source.source_type ? source.source_config : {};
    editors[name] ??= configEditor(typeOf(name), config, credentials?.secret_names ?? []);
    fill(place, editor().element);
    showWhatApplies();
  }

  function showWhatApplies() {
    const isMoot = typeOf(controls.source_type.value).isFixed || controls.mode.value === "FULL";
    onChangeField.hidden = isMoot && !controls.on_change.value;
  }

  function followSpec() {
    const spec = specs.find((each) => each.name === controls.ingestion_name.value);
    if (spec) controls.ingestion_type.value = spec.kind;
  }

  function followRule() {
    usual.value = USUAL_RULES.find(([rule]) => rule === controls.poll_schedule.value)?.[0] ?? " ";
  }

  async function submit() {
    const stated = Object.entries(controls).map(([name, { value }]) => [name, value.trim() || null]);
    const fields = Object.fromEntries(stated);
    const after = fields.after && Number(fields.after);
    const saved = await save(stored, { ...fields, after, source_config: editor().config() }, editor().secrets());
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
        place,
        sharers.length > 0 && notice("warn", `Its secrets also serve ${sharers.map((each) => each.name).join(", ")}.`)),
      card("Where to",
        hint("Choose a spec, or give a new name to have one inferred from the first file."),
        h("div.fields",
          field("Spec", controls.ingestion_name), field("Kind", controls.ingestion_type),
          field("Each pull takes", controls.mode), onChangeField),
        h("datalist", { id: "fed-specs" }, specs.map((each) => !each.isDerived && h("option", each.name)))),
      card("When",
        h("div.fields",
          field("Pull", usual), field("Cron rule", controls.poll_schedule), field("Time zone", controls.timezone),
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
  const send = async (areSaved) => {
    const part = entries.filter(([name]) => credentials.secret_names.includes(name) === areSaved);
    if (part.length) await put(`data_credentials/${credentials.id}`, { credentials: Object.fromEntries(part) });
  };
  // New settings may need new secrets, but if they are refused, the old ones must go on with the old secrets.
  await send(false);
  const saved = await put(sourcePath(stored), fields);
  await send(true);
  return saved;
}
