// Formatting counts, times and column types for display.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const TYPE_NAMES = {
  text: "text",
  bigint: "whole number",
  numeric: "number",
  boolean: "yes or no",
  date: "date",
  timestamptz: "date and time",
  jsonb: "JSON",
};

const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60]];
const DAY = { day: "numeric", month: "short" };

export const isNumeric = (column) => column.type === "bigint" || column.type === "numeric";
export const isTemporal = (column) => column.type === "date" || column.type === "timestamptz";
export const count = (number) => number.toLocaleString();
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const dayName = (day) => new Date(day).toLocaleDateString("en-GB", { ...DAY, timeZone: "UTC" });

/** A date and time, in the browser's time zone unless another is given. */
export function dateTime(time, timeZone) {
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  return new Date(time).toLocaleString("en-GB", { ...DAY, year: "numeric", ...clock, timeZone });
}

export function fromNow(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? [];
  if (!unit) return seconds > 1 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(seconds / length), unit);
}
