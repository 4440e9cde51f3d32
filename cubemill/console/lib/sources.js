// The registered sources, and their addresses in the console and the API.

import { get } from "./api.js";

export const sourceHref = (source) => `#/sources/${source.id}`;
export const sourcePath = (source) => `data_sources/${encodeURIComponent(source.id)}`;

/** The names of the specs that a source and its routes feed, as one text. */
export function specsFed(source) {
  const names = [...source.routes, source].map((each) => each.ingestion_name);
  return [...new Set(names)].filter(Boolean).join(", ");
}

/** Whether a pull completed and found nothing new. */
export const isIdle = (run) => run.status === "COMPLETE" && run.files === 0;

/** Whether a pull or a send has yet to end. */
export const isUnderWay = (run) => run != null && !run.finished_at;

/** A function from a type of source or sink to its title. */
export async function typeTitles() {
  const { connectors } = await get("connectors");
  return (type) => connectors.find((each) => each.name === type)?.title ?? "No type";
}

/** Where a source reads or a sink writes, from those of its settings that say so. */
export function placeOf(config) {
  const names = [
    "url", "host", "database", "table", "account", "container", "bucket", "prefix", "path", "folder", "topics",
    "topic_pattern", "extractor",
  ];
  return names.flatMap((name) => config[name] ?? []).filter((part) => typeof part === "string" && part).join(" › ");
}
