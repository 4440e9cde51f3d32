// The groups and measures of a view, and the form that keeps them as a dataset.

import { post, put } from "../lib/api.js";
import { requireCurrent, specHref, specPath } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { isNumeric, isTemporal } from "../lib/format.js";
import { GRAINS, MEASURES, namesOf } from "../lib/view.js";
import { dropDown, listEditor, optionsOf, textBox } from "./controls.js";
import { field, form, hint } from "./widgets.js";

const MONTHS = Array.from({ length: 12 }, (_, index) =>
  [index + 1, new Date(2025, index).toLocaleString("en-GB", { month: "long" })]);

/** `canSum(name)` says whether a numeric column's values may be added up. */
export function summaryForm(view, columns, canSum) {
  return h("div.stack",
    listEditor("One row for each", "group", view.groups, (group, redraw) =>
      groupControls(group, view, columns, redraw)),
    listEditor("With these figures", "measure", view.measures, (measure, redraw) =>
      measureControls(measure, suitableColumns(columns, canSum), redraw)));
}

function groupControls(group, view, columns, redraw) {
  const groupable = columns.filter((column) => column.type !== "jsonb");
  const unused = groupable.filter(({ name }) => !view.groups.some((each) => each.column === name));
  group.column ??= (unused.find((column) => column.type === "text") ?? unused[0])?.name;
  const temporal = namesOf(columns.filter(isTemporal));
  const oninput = (event) => {
    group.grain = temporal.includes(event.target.value) ? "month" : undefined;
  };
  const hasPeriod = Boolean(group.grain) || temporal.includes(group.column);
  const grains = [["", "Each value"], ...optionsOf(GRAINS)];
  return [
    field("Group by", dropDown(group, "column", optionsOf(namesOf(groupable)), { oninput, onchange: redraw })),
    hasPeriod && field("Period", dropDown(group, "grain", grains, { onchange: redraw })),
    ["quarter", "year"].includes(group.grain) && field("The year starts in", dropDown(view, "yearStarts", MONTHS)),
  ];
}

/** For each kind of measure that reads a column, the names of those that it can read. */
function suitableColumns(columns, canSum) {
  const numeric = namesOf(columns.filter(isNumeric));
  const summable = numeric.filter(canSum);
  const ordered = namesOf(columns.filter((column) => column.type !== "jsonb" && column.type !== "boolean"));
  return {
    sum: summable,
    percent: summable,
    avg: numeric,
    median: numeric,
    min: ordered,
    max: ordered,
    count_distinct: namesOf(columns),
  };
}

function measureControls(measure, suitable, redraw) {
  const possible = Object.keys(MEASURES).filter((kind) => suitable[kind]?.length !== 0);
  const kinds = possible.map((kind) => [kind, MEASURES[kind].label]);
  const oninput = (event) => {
    const names = suitable[event.target.value] ?? [];
    if (!names.includes(measure.column)) measure.column = names[0];
    measure.whole = suitable.percent.at(-1);
  };
  const example = { placeholder: "e.g. served / present" };
  return [
    field("Work out", dropDown(measure, "kind", kinds, { oninput, onchange: redraw })),
    suitable[measure.kind] && field("Of", dropDown(measure, "column", optionsOf(suitable[measure.kind]))),
    measure.kind === "percent" && field("Out of", dropDown(measure, "whole", optionsOf(suitable.percent))),
    measure.kind === "formula" && field("Formula", textBox(measure, "formula", example)),
    field("Call it", textBox(measure, "name", { placeholder: "optional" })),
  ];
}

/** `definition()` gives the dataset's definition. With `edited`, that dataset is changed and no new one is made. */
export function saveDatasetForm(definition, edited) {
  const name = h("input", { required: true, autocomplete: "off" });

  async function create() {
    const reply = await post("spec/dataset", { dataset_name: name.value.trim(), ...definition() });
    location.hash = specHref(reply.dataset_name);
  }

  async function change() {
    await requireCurrent(edited);
    await put(specPath(edited), definition());
    location.hash = specHref(edited.id);
  }

  if (edited) return form(`Save the changes to ${edited.name}`, change);
  return h("div.filters",
    hint("A dataset keeps this summary, with its filters, and is brought up to date by every load."),
    form("Save as a dataset", create, field("Name of the dataset", name)));
}
