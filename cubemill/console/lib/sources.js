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

export async function allSources(page = 1) {
  const { data_sources: sources, next_page: next } = await get("data_sources", { expand: 1, page });
  return next ? [...sources, ...(await allSources(next))] : sources;
}
