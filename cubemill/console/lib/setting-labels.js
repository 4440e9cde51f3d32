// The labels of a source's or sink's settings, for the messages that name them.

import { get } from "./api.js";
import { inPlainWords } from "./plain-words.js";

/** Those that do not come from a connector. */
export const LABELS = {
  allow_empty: "An empty pull may remove all its rows",
  allow_shrink: "A pull may remove many rows without asking",
  append_only: "Every file holds new rows",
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
  return (message) => message && inPlainWords(withVariantsInWords(message, settings), labels);
}

/** Words advice such as `Set pagination to {"type":"cursor","path":"next"}` as the form shows that setting. */
function withVariantsInWords(message, settings) {
  const variant = /\{"type":"\w+"(?:,"\w+":"(?:[^"\\]|\\.)*")*\}/;
  const advice = new RegExp(`Set (\\w+) to (${variant.source}(?: or ${variant.source})*)`, "g");
  return message.replace(advice, (whole, name, variants) => {
    const setting = settings.find((each) => each.name === name);
    if (!setting) return whole;
    const inWords = (json) => variantInWords(setting, JSON.parse(json));
    return `Set “${setting.label}” to ${variants.replace(new RegExp(variant, "g"), inWords)}`;
  });
}

function variantInWords(setting, { type, ...values }) {
  const choiceOf = ({ choices }, value) => choices?.find((choice) => choice.value === value);
  const variant = choiceOf(setting, type);
  const details = Object.entries(values).map(([name, value]) => {
    const inner = variant.settings.find((each) => each.name === name);
    const choice = choiceOf(inner, value);
    return `“${inner.label}” to ${choice ? `“${choice.label}”` : `"${value}"`}`;
  });
  return [`“${variant.label}”`, ...details].join(", and ");
}

/** A setting of a variant goes both by its path and by its own name. */
function labelsOf(settings) {
  const nested = settings.flatMap(({ name, choices = [] }) =>
    labelsOf(choices.flatMap((choice) => choice.settings ?? []))
      .flatMap(([inner, label]) => [[inner, label], [`${name}.${inner}`, label]]));
  return [...nested, ...settings.map(({ name, label }) => [name, label])];
}
