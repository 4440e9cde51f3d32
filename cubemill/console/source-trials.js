// Trying a source out: the faults of its settings, its files and their first records. Nothing is kept.

import { post } from "./api.js";
import { value } from "./cells.js";
import { h } from "./dom.js";
import { typeOf } from "./source-types.js";
import { sourceHref, sourcePath } from "./sources.js";
import { button, buttonLink, card, hint, notes, notice, region, table, when } from "./widgets.js";
import { count, counted } from "./words.js";

const DEPTH = 64;
const FILES_SHOWN = 200;

export async function testOf(source) {
  const { valid, output } = await post(`${sourcePath(source)}/config/validate`, {});
  if (valid) return notice("good", "The settings are in order. This test does not connect; Preview does.");
  return notice("bad",
    h("div", h("strong", "It cannot pull with these settings."), notes(output.flatMap((each) => each.errors))),
    buttonLink(`${sourceHref(source)}?edit`, "Mend them"));
}

export async function previewOf(source) {
  if (typeOf(source.source_type).hasRecords) return sampleOf(source);
  const { output, truncated } = await post(`${sourcePath(source)}/probe/tree`, { depth: DEPTH });
  const files = filesIn(output).sort((a, b) => b.matches - a.matches);
  const matching = files.filter((file) => file.matches);
  const sample = region();
  const show = (path) => sample.show(() => sampleOf(source, path), `Reading ${path}…`);
  if (matching.length) show(matching[0].path);
  const name = ({ path, matches }) => (matches ? button(path, () => show(path), { class: "as-link" }) : hint(path));
  const listed = `${truncated ? "the first " : ""}${counted(files.length, "file")}`;
  const summary = `Matching: ${count(matching.length)} of ${listed}` +
    (files.length > FILES_SHOWN ? `; ${FILES_SHOWN} are shown` : "");
  return [
    card(["At the source", hint(summary)], files.length === 0
      ? hint("The source answered, but has no files.")
      : h("div.short", table("Files at the source", [
          { title: "File", cell: name },
          { title: "Matches", cell: (file) => (file.matches ? "yes" : hint("no")) },
          { title: "Bytes", numeric: true, cell: (file) => file.size?.toLocaleString() },
          { title: "Changed", cell: (file) => file.modified && when(file.modified) },
        ], files.slice(0, FILES_SHOWN)))),
    sample.element,
  ];
}

const filesIn = (entries) => entries.flatMap((each) => (each.type === "file" ? each : filesIn(each.children ?? [])));

async function sampleOf(source, path) {
  const { columns, records } = (await post(`${sourcePath(source)}/probe/files`, { path })).output;
  const isRecord = (record) => record?.constructor === Object;
  const names = [...new Set([...columns, ...records.filter(isRecord).flatMap(Object.keys)])];
  const cell = (record, name) => value(isRecord(record) && Object.hasOwn(record, name) ? record[name] : null);
  const stray = { title: "Not a record", cell: (each) => !isRecord(each) && value(each) };
  const others = records.every(isRecord) ? [] : [stray];
  return card(["First records", hint(path)], records.length === 0
    ? hint("There are no records.")
    : h("div.short", table("First records",
        [...names.map((name) => ({ title: name, cell: (record) => cell(record, name) })), ...others], records)));
}
