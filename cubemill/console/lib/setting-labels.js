// The labels of a source's or sink's settings, for the messages that name them.

import { get } from "./api.js";
import { inPlainWords } from "./plain-words.js";

/** Those that do not come from a connector. */
export const LABELS = {
  allow_empty: "An empty pull may remove all its rows",
  allow_shrink: "A pull may remove many rows without asking",
  on_change: "A file that changes is",
  after_load: "After each load that changes the table",
  ingestion_name: "Spec",
  source_config: "Settings",
  sink_config: "Settings",
  data_credentials: "Secrets",
  poll_schedule: "Cron rule",
  schedule: "Cron rule",
  timezone: "Time zone",
  FULL: "Everything",
};

/** A function that words the messages of a source or sink of this type. */
export async function wordingFor(type) {
  const connector = type && (await get(`connectors/${type}`).catch(() => null)); // its library may not be installed
  const settings = connector ? [...connector.settings, ...connector.file_settings] : [];
  const labels = { ...Object.fromEntries(labelsOf(settings)), ...LABELS };
  return (message) => message && inPlainWords(message, labels);
}

/** A setting of a variant goes both by its path and by its own name. */
function labelsOf(settings) {
  const nested = settings.flatMap(({ name, choices = [] }) =>
    labelsOf(choices.flatMap((choice) => choice.settings ?? []))
      .flatMap(([inner, label]) => [[inner, label], [`${name}.${inner}`, label]]));
  return [...nested, ...settings.map(({ name, label }) => [name, label])];
}
