// Adding a source, or changing one.

import { checkedForm, namedField } from "../components/checked-form.js";
import { connectionEditor } from "../components/connection.js";
import { dropDown, listEditor, optionsOf, textBox, tickBox } from "../components/controls.js";
import { readOptionsForm } from "../components/read-options.js";
import { schedulePicker } from "../components/schedule-picker.js";
import { button, card, field, heading, hint, link } from "../components/widgets.js";
import { allOf, post, put, withQuery } from "../lib/api.js";
import { KINDS, allSpecs } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { editableOptions, givenOptions } from "../lib/read-options.js";
import { LABELS } from "../lib/setting-labels.js";
import { sourceHref, sourcePath } from "../lib/sources.js";

// To add a changed file loses nothing, and it is asked about if it repeats the rows of the earlier one.
const NEW = { source_type: "folder", source_config: {}, on_change: "append", routes: [] };
const MODES = [["INCREMENTAL", "Only what is new"], ["FULL", `${LABELS.FULL}, replacing its rows`]];
const ON_CHANGE = [["append", "Further data: add it"], ["replace", "A correction: replace the earlier one"]];
const PLAIN_FIELDS = ["ingestion_type", "mode", "after", "allow_shrink", "allow_empty", "force", "updated_at"];

/** The form that edits the source `stored`, or without it adds a new source. `showsErrors` is for one that has some. */
export async function sourceForm(stored, showsErrors) {
  const [specs, sources] = await Promise.all([allSpecs(), allOf("data_sources")]);
  const source = { ...(stored ?? NEW) };
  const read = editableOptions(source.read);
  const routes = source.routes.map((route) => ({ ...route, read: editableOptions(route.read) }));
  const when = schedulePicker(["", "Only when asked"], source.poll_schedule, source.timezone);
  const leaders = [[null, "No other source"], ...sources.filter((each) => each.id !== source.id).map((each) => [each.id, each.name])];
  const onChange = namedField("on_change", LABELS.on_change, dropDown(source, "on_change", ON_CHANGE));
  const routesEditor = listEditor("Files that go to other specs", "route", routes, (route) => routeControls(route, specs));
  const whenFull = h("div.stack",
    namedField("allow_shrink", LABELS.allow_shrink, tickBox(source, "allow_shrink")),
    namedField("allow_empty", LABELS.allow_empty, tickBox(source, "allow_empty")));
  let connector;

  function showWhatApplies() {
    onChange.hidden = !connector?.files_change || source.mode === "FULL";
    routesEditor.hidden = !connector?.has_files;
    whenFull.hidden = source.mode !== "FULL";
  }

  const connection = await connectionEditor("source", source, (chosen) => {
    connector = chosen;
    showWhatApplies();
  });

  async function save(check) {
    const body = {
      ...Object.fromEntries(PLAIN_FIELDS.map((name) => [name, source[name]])),
      ...connection.fields(),
      name: source.name?.trim(),
      description: source.description?.trim() || null,
      ingestion_name: source.ingestion_name?.trim() || null,
      on_change: connector.files_change ? source.on_change : null,
      routes: connector.has_files ? routes.map((route) => ({ ...route, read: givenOptions(route.read) })) : [],
      read: givenOptions(read),
      poll_schedule: when.rule() || null,
      timezone: when.timezone(),
    };
    const saved = await (stored ? put : post)(withQuery(stored ? sourcePath(stored) : "data_sources", { check }), body);
    location.hash = sourceHref(saved);
  }

  const errors = showsErrors && (await errorsOf(stored));
  const isActive = source.status === "ACTIVE";
  const otherActions = (attempt) => !isActive && button("Save unfinished", () => attempt(() => save(false)));
  return [
    heading(stored ? `Edit ${stored.name}` : "Add a source",
      isActive ? "Changes hold from its next pull." : "Nothing is fetched until you activate it.",
      link(stored ? sourceHref(stored) : "#/sources", "Cancel")),
    checkedForm({ verb: "Save source", action: () => save(true), otherActions, errors },
      card("Where from",
        h("div.fields",
          namedField("name", "Name", textBox(source, "name", { required: true, maxlength: 255 })),
          connection.typeField,
          namedField("description", "Description", textBox(source, "description"))),
        connection.settings),
      card("Secrets", connection.secrets),
      card("Where to",
        hint("Choose a spec, or give a new name to have one inferred from the first file."),
        h("div.fields", { onchange: showWhatApplies },
          targetControls(source, specs, namedField),
          namedField("mode", "Each pull takes", dropDown(source, "mode", MODES)),
          onChange),
        whenFull,
        namedField("force", "Load a file even if it repeats an earlier one", tickBox(source, "force")),
        readOptionsForm(read),
        routesEditor,
        h("datalist", { id: "fed-specs" }, specs.map((each) => !each.isDerived && h("option", each.name)))),
      card("Schedule",
        when.element,
        h("div.fields", namedField("after", "Also after each pull of", dropDown(source, "after", leaders))))),
  ];
}

async function errorsOf(source) {
  const { output } = await post(`${sourcePath(source)}/config/validate`, {});
  return Object.fromEntries(output.map(({ name, errors }) => [name, errors]));
}

/** The spec that a source or a route feeds. Its kind follows, unless the spec is a new one. */
function targetControls(target, specs, fieldOf) {
  const kind = dropDown(target, "ingestion_type", optionsOf(Object.keys(KINDS)));
  const name = textBox(target, "ingestion_name", { list: "fed-specs" });
  name.addEventListener("input", () => {
    target.ingestion_type = specs.find((each) => each.name === name.value)?.kind ?? target.ingestion_type;
    kind.value = target.ingestion_type;
  });
  return [fieldOf("ingestion_name", "Spec", name), fieldOf("ingestion_type", "Kind", kind)];
}

function routeControls(route, specs) {
  route.read ??= editableOptions();
  return [
    field("Files", textBox(route, "glob", { required: true, placeholder: "e.g. schools_*.csv" })),
    targetControls(route, specs, (_, label, control) => field(label, control)),
    h("div.whole-line", readOptionsForm(route.read)),
  ];
}
