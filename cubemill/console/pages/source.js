// One source's page: its status, its actions and its history.

import { liveRegion } from "../components/live-region.js";
import { sourceHistory } from "../components/source-history.js";
import { previewOf, readiness } from "../components/source-preview.js";
import { sourceStatusBadge, timing } from "../components/source-status.js";
import { button, buttonLink, confirmed, heading, hint, region } from "../components/widgets.js";
import { allOf, get, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { placeOf, sourceHref, sourcePath, specsFed, typeTitles } from "../lib/sources.js";
import { sourceForm } from "./source-form.js";

export async function sourcePage({ id, query, signal }) {
  if (id === "new") return sourceForm();
  const path = sourcePath({ id });
  const source = await get(path);
  if (query.has("edit")) return sourceForm(source, query.has("check"));

  const [sources, titleOf, history] = await Promise.all([allOf("data_sources"), typeTitles(), sourceHistory(source, signal)]);
  const result = region();
  const preview = (current) => result.show(() => previewOf(current), "Connecting to the source…");
  const top = await liveRegion(signal, () => get(path), (current) => [
    heading(current.name, facts(current, sources, titleOf), actions(current, preview, change)),
    current.description && h("p", current.description),
    hint(placeOf(current.source_config) && ["From ", h("code", placeOf(current.source_config)), ". "],
      current.mode === "FULL" ? "Each pull takes everything, and replaces the rows of the last." : "Each pull takes only what is new."),
  ]);

  async function change(send, action) {
    try {
      await send(`${path}/${action}`);
    } catch (error) {
      if (!error.fields) throw error;
      return result.show(() => readiness(source));
    }
    await Promise.all([result.show(() => null), top.refresh(), history.refresh()]);
  }

  if (source.status !== "ACTIVE") await result.show(() => readiness(source));
  return [top.element, result.element, history.element];
}

function facts(source, sources, titleOf) {
  const [next] = source.next_runs;
  return [
    sourceStatusBadge(source),
    ` ${titleOf(source.source_type)}, feeding ${specsFed(source) || "no spec yet"}. `,
    timing(source, sources), next ? `; next on ${dateTime(next, source.timezone)}.` : ".",
  ];
}

function actions(source, preview, change) {
  const isActive = source.status === "ACTIVE";
  const action = (text, act, isMain) => button(text, act, { id: text, class: isMain && "primary" });
  return [
    action("Preview", () => preview(source)),
    buttonLink(`${sourceHref(source)}?edit`, "Edit"),
    isActive ? action("Pause", () => change(put, "pause")) : action("Delete", () => deleteSource(source)),
    action("Start over", () => startOver(source, change)),
    action("Pull now", () => change(post, "pull"), isActive),
    !isActive && action("Activate", () => change(put, "activate"), true),
  ];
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
  await remove(sourcePath(source), { updated_at: source.updated_at });
  location.hash = "#/sources";
}
