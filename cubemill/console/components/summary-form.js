// The groups and measures of a view, and the form that keeps them as a dataset.

import { post, put } from "../lib/api.js";
import { requireCurrent, specHref, specPath } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { isNumeric, isTemporal } from "../lib/format.js";
import { GRAINS, MEASURES } from "../lib/view.js";
import { dropDown, listEditor, optionsOf, textBox } from "./controls.js";
import { field, form, hint } from "./widgets.js";

const MONTHS = Array.from({ length: 12 }, (_, index) =>
  [index + 1, new Date(2025, index).toLocaleString("en-GB", { month: "long" })]);

/** `canSum(name)` says whether a numeric column's values may be added up. */
export function summaryForm(view, columns, canSum) {
  return h("div.stack",
    listEditor("One row for each", "group", view.groups, (group, redraw) => groupControls(group, view, columns, redraw)),
    listEditor("With these figures", "measure", view.measures, (each, redraw) => measureControls(each, columns, canSum, redraw)));
}

const namesOf = (columns) => optionsOf(columns.map(({ name }) => name));

function groupControls(group, view, columns, redraw) {
  const groupable = columns.filter((column) => column.type !== "jsonb");
  const isUnused = ({ name }) => !view.groups.some((each) => each.column === name);
  group.column ??= (groupable.find((column) => column.type === "text" && isUnused(column)) ?? groupable.find(isUnused))?.name;
  const hasPeriods = (name) => columns.some((column) => column.name === name && isTemporal(column));
  const oninput = (event) => {
    group.grain = hasPeriods(event.target.value) ? "month" : undefined;
  };
  const grains = [["", "Each value"], ...optionsOf(GRAINS)];
  return [
    field("Group by", dropDown(group, "column", namesOf(groupable), { oninput, onchange: redraw })),
    (group.grain || hasPeriods(group.column)) && field("Period", dropDown(group, "grain", grains, { onchange: redraw })),
    ["quarter", "year"].includes(group.grain) && field("The year starts in", dropDown(view, "yearStarts", MONTHS)),
  ];
}

function measureControls(measure, columns, canSum, redraw) {
  const numeric = columns.filter(isNumeric);
  const summable = numeric.filter(({ name }) => canSum(name));
  const ordered = columns.filter((column) => column.type !== "jsonb" && column.type !== "boolean");
  const suitable = { sum: summable, percent: summable, avg: numeric, median: numeric, min: ordered, max: ordered, count_distinct: columns };
  const kinds = Object.entries(MEASURES).filter(([kind]) => suitable[kind]?.length !== 0).map(([kind, { label }]) => [kind, label]);
  const oninput = (event) => {
    if (!suitable[event.target.value]?.some(({ name }) => name === measure.column)) measure.column = suitable[event.target.value]?.[0].name;
    measure.whole = summable.at(-1)?.name;
  };
  const kind = dropDown(measure, "kind", kinds, { oninput, onchange: redraw });
  return [
    field("Work out", kind),
    suitable[measure.kind] && field("Of", dropDown(measure, "column", namesOf(suitable[measure.kind]))),
    measure.kind === "percent" && field("Out of", dropDown(measure, "whole", namesOf(summable))),
    measure.kind === "formula" && field("Formula", textBox(measure, "formula", { placeholder: "e.g. served / present" })),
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
