// Trying a source out: the errors in its settings, its files and their first records. Nothing is stored.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { wordingFor } from "../lib/setting-labels.js";
import { sourceHref, sourcePath } from "../lib/sources.js";
import { value } from "./cells.js";
import { button, buttonLink, card, hint, notice, region, table, when } from "./widgets.js";

const DEPTH = 64;
const FILES_SHOWN = 200;

/** Says whether the source can pull. Its form says what is wrong, beside each field. */
export async function readiness(source) {
  const { valid } = await post(`${sourcePath(source)}/config/validate`, {});
  if (valid) return notice("good", "The settings are in order. Preview connects, and keeps nothing.");
  return notice("bad", "It cannot pull with these settings.", buttonLink(`${sourceHref(source)}?edit&check`, "Correct them"));
}

/** Connects to the source. A failure is worded with the labels of its form. */
async function probe(source, what, body) {
  try {
    return await post(`${sourcePath(source)}/probe/${what}`, body);
  } catch (error) {
    const plain = await wordingFor(source.source_type);
    throw new Error(plain(error.message));
  }
}

export async function previewOf(source) {
  if (!source.source_type) return readiness(source);
  const { has_files: hasFiles, settings } = await get(`connectors/${source.source_type}`);
  const hasTables = settings.some((each) => each.name === "table");
  if (hasTables && !source.source_config.table && !source.source_config.query) return tablesOf(source);
  if (!hasFiles) return sampleOf(source);
  const { output, truncated } = await probe(source, "tree", { depth: DEPTH });
  const files = filesIn(output).sort((a, b) => b.matches - a.matches);
  const matching = files.filter((file) => file.matches);
  const sample = region();
  const show = (path) => sample.show(() => sampleOf(source, path), `Reading ${path}…`);
  if (matching.length) show(matching[0].path);
  const listed = `${truncated ? "the first " : ""}${counted(files.length, "file")}`;
  const summary = `Matching: ${count(matching.length)} of ${listed}` +
    (files.length > FILES_SHOWN ? `; ${FILES_SHOWN} are shown` : "");
  return [card(["At the source", hint(summary)], filesTable(files, show)), sample.element];
}

async function tablesOf(source) {
  const { output } = await probe(source, "tree", {});
  const tables = table("Tables at the source", [{ title: "Table", cell: (each) => each.path }], output);
  return card(["At the source", hint(counted(output.length, "table"))], h("div.short", tables));
}

function filesTable(files, onChosen) {
  if (files.length === 0) return hint("The source answered, but has no files.");
  const name = ({ path, matches }) => (matches ? button(path, () => onChosen(path), { class: "as-link" }) : hint(path));
  return h("div.short", table("Files at the source", [
    { title: "File", cell: name },
    { title: "Matches", cell: (file) => (file.matches ? "yes" : hint("no")) },
    { title: "Bytes", numeric: true, cell: (file) => file.size?.toLocaleString() },
    { title: "Changed", cell: (file) => file.modified && when(file.modified) },
  ], files.slice(0, FILES_SHOWN)));
}

const filesIn = (entries) => entries.flatMap((each) => (each.type === "file" ? each : filesIn(each.children ?? [])));

async function sampleOf(source, path) {
  const { output } = await probe(source, "files", { path });
  return card(["First records", hint(path)], recordsTable(output));
}

function recordsTable({ columns, records }) {
  if (records.length === 0) return hint("There are no records.");
  const isRecord = (record) => record?.constructor === Object;
  const names = [...new Set([...columns, ...records.filter(isRecord).flatMap(Object.keys)])];
  const cell = (record, name) => value(isRecord(record) && Object.hasOwn(record, name) ? record[name] : null);
  const tableColumns = names.map((name) => ({ title: name, cell: (record) => cell(record, name) }));
  if (!records.every(isRecord)) {
    tableColumns.push({ title: "Not a record", cell: (each) => !isRecord(each) && value(each) });
  }
  return h("div.short", table("First records", tableColumns, records));
}
