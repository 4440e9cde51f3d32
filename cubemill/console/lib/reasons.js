// Why a row was rejected, in a clerk's words. The service uses JSON Schema's, as cQube's clients expect.

const PLAIN_WORDS = [
  [/must have required property '[^']*'/g, "must not be empty"],
  [/must be integer\b/g, "must be a whole number"],
  [/must be number\b/g, "must be a number"],
  [/must be boolean\b/g, "must be yes or no"],
  [/must be string\b/g, "must be text"],
  [/must match format "date"/g, "must be a date, such as 2025-03-14"],
  [/must match format "date-time"/g, "must be a date and time, such as 2025-03-14 09:30"],
  [/must be equal to one of/g, "must be one of"],
  [/must be >= /g, "must be at least "],
  [/must be <= /g, "must be at most "],
  [/must be > /g, "must be above "],
  [/must be < /g, "must be below "],
  [/must NOT/g, "must not"],
  [/a date_format in the spec/, "a date format in the spec"],
];

export const plainReason = (message) =>
  PLAIN_WORDS.reduce((text, [words, plain]) => text.replace(words, plain), message);

/** Whether an error, or a group of them, is about a row that is a total, a footnote or the header again. */
export const isNotData = ({ keyword }) => ["total", "header", "footnote"].includes(keyword);

/** A row's errors as sentences, by field. Those that concern none of these fields are under null. */
export function reasonsByField(faults, fields) {
  const reasons = new Map([...fields, null].map((field) => [field, []]));
  for (const { column, message } of faults) {
    const concerned = reasons.has(column) ? [column] : column.split(", "); // a rule may read several
    if (concerned.every((field) => reasons.has(field))) {
      for (const field of concerned) reasons.get(field).push(plainReason(message));
    } else {
      reasons.get(null).push(`${column}: ${plainReason(message)}`);
    }
  }
  return reasons;
}
