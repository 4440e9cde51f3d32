// One source's page: its status, its actions and its history.

import { sourceHistory } from "../components/source-history.js";
import { previewOf, validateSettings } from "../components/source-preview.js";
import { sourceStatusBadge, timing } from "../components/source-status.js";
import { button, buttonLink, confirmed, heading, hint, region } from "../components/widgets.js";
import { get, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { typeOf } from "../lib/source-types.js";
import { allSources, sourceHref, sourcePath, specsFed } from "../lib/sources.js";
import { sourceForm } from "./source-form.js";

const LOCATION_SETTINGS = [
  "url", "host", "account", "container", "bucket", "prefix", "path", "folder", "topics", "topic_pattern", "extractor",
];

export async function sourcePage({ id, query, signal }) {
  if (id === "new") return sourceForm();
  const [source, sources] = await Promise.all([get(sourcePath({ id }), { expand: 1 }), allSources()]);
  if (query.has("edit")) return sourceForm(source);

  const [top, result] = [region(), region()];
  const history = await sourceHistory(source, signal);
  const test = () => result.show(() => validateSettings(source), "Validating the settings…");
  const preview = () => result.show(() => previewOf(source), "Connecting to the source…");
  const draw = (current) => top.show(() => head(current, sources, { test, preview, change }));

  async function change(send, action) {
    await draw(await send(`${sourcePath(source)}/${action}`));
    result.show(() => null);
    await history.refresh();
  }

  await draw(source);
  if (source.status === "INIT") test();
  return [top.element, result.element, history.element];
}

function head(source, sources, { test, preview, change }) {
  const isActive = source.status === "ACTIVE";
  const [next] = source.next_runs;
  const facts = [
    sourceStatusBadge(source),
    ` ${typeOf(source.source_type).title}, feeding ${specsFed(source) || "no spec yet"}. `,
    timing(source, sources), next ? `; next on ${dateTime(next, source.timezone)}.` : ".",
  ];
  return [
    heading(source.name, facts,
      button("Test", test, { id: "test" }),
      button("Preview", preview, { id: "preview" }),
      buttonLink(`${sourceHref(source)}?edit`, "Edit"),
      isActive ? button("Pause", () => change(put, "pause")) : button("Delete", () => deleteSource(source)),
      source.status !== "INIT" && button("Start over", () => startOver(source, change), { id: "reset" }),
      button("Pull now", () => change(post, "pull"), { id: "pull", class: isActive ? "primary" : "" }),
      !isActive && button("Activate", () => change(put, "activate"), { id: "activate", class: "primary" })),
    source.description && h("p", source.description),
    hint(locationOf(source), source.mode === "FULL"
      ? "Each pull takes everything, and replaces the rows of the last."
      : "Each pull takes only what is new."),
  ];
}

function locationOf({ source_config: config }) {
  const parts = LOCATION_SETTINGS.flatMap((name) => config[name] ?? [])
    .filter((part) => typeof part === "string" && part);
  return parts.length > 0 && ["From ", h("code", parts.join(" › ")), ". "];
}

async function startOver(source, change) {
  const consequence = "It fetches everything again, now. What is loaded already does not count twice.";
  if (!(await confirmed(`Start ${source.name} over?`, consequence, "Start over"))) return;
  await post(`${sourcePath(source)}/reset`);
  await change(post, "pull");
}

async function deleteSource(source) {
  const consequence = "Its rows stay, and its secrets go unless others use them. A new source would fetch it all again.";
  if (!(await confirmed(`Delete ${source.name}?`, consequence, "Delete"))) return;
  await remove(sourcePath(source));
  location.hash = "#/sources";
}
