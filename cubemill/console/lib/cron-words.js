// A schedule in words. An expression that cannot be put in words exactly is shown as it is.

const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const ALIASES = { "@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@WEEKLY": "0 0 * * 0", "@MONTHLY": "0 0 1 * *" };

const formatList = (items) => new Intl.ListFormat("en-GB").format(items);
const isNumber = (field) => /^\d+$/.test(field);
const numbers = (field) => field.split(",").every(isNumber) && field.split(",").map(Number);
const padded = (number) => String(number).padStart(2, "0");

export function inWords({ scheduled_at: expression, timezone }) {
  const text = expression.trim().toUpperCase();
  if (text === "@ARRIVAL") return "As files arrive";
  const cron = fieldsOf(ALIASES[text] ?? text);
  const [times, days] = [timesOf(cron), daysOf(cron)];
  if (!times || !days || cron.month !== "*" || cron.year !== "*") return `By the rule ${expression} (${timezone})`;
  if (days === "every day" && times.startsWith("Every")) return `${times} (${timezone})`;
  return `${times}, ${days} (${timezone})`;
}

/** Detects Unix, Quartz or minutes-first syntax as the service's `cron.py` does. Sunday is 0 in Unix, else 1. */
function fieldsOf(text) {
  const fields = text.split(/\s+/);
  const isUnix = fields.length === 5;
  const isMinutesFirst = fields.length === 6 && (fields[2] === "?" || fields[4] === "?" || /^\d{4}/.test(fields[5]));
  if (isUnix || isMinutesFirst) fields.unshift("0");
  const [second, minute, hour, day, month, weekday, year = "*"] = fields.map((each) => each.replace("?", "*"));
  return { second, minute, hour, day, month, weekday, year, sunday: isUnix ? 0 : 1 };
}

/** Such as "At 06:30" or "Every 15 minutes"; false if the fields are too complex. */
function timesOf({ second, minute, hour }) {
  const every = (field, cycle, unit) => {
    const step = field === "*" ? 1 : Number(field.match(/^[*0]\/(\d+)$/)?.[1]);
    if (cycle % step !== 0) return false; // */7 restarts each hour, so it is not "every 7 minutes"
    return step === 1 ? `Every ${unit}` : `Every ${step} ${unit}s`;
  };
  if (Number(second) !== 0) return minute === "*" && hour === "*" && every(second, 60, "second");
  if (!isNumber(minute)) return hour === "*" && every(minute, 60, "minute");
  if (numbers(hour)) return `At ${formatList(numbers(hour).map((each) => `${padded(each)}:${padded(minute)}`))}`;
  const hours = every(hour, 24, "hour");
  if (!hours) return false;
  return Number(minute) ? `${hours} at ${Number(minute)} past` : hours;
}

/** Such as "every Monday to Friday"; false if the fields are too complex. */
function daysOf({ day, weekday, sunday }) {
  if (weekday !== "*") return day === "*" && weekdaysOf(weekday, sunday);
  if (day === "*") return "every day";
  if (day === "L") return "on the last day of each month";
  return numbers(day) && `on day ${formatList(numbers(day).map(String))} of each month`;
}

function weekdaysOf(field, sunday) {
  const name = (text) =>
    isNumber(text) ? DAYS[(text - sunday) % 7] : DAYS.find((day) => day.slice(0, 3).toUpperCase() === text);
  const [, day, nth] = field.match(/^(\d|[A-Z]{3})(?:L|#([1-5]))$/) ?? [];
  if (day) return `on the ${nth ? ORDINALS[nth - 1] : "last"} ${name(day)} of each month`;
  const spans = field.split(",").map((span) => span.split("-").map(name));
  const isPlain = (span) => span.every(Boolean) && span[0] !== span[1];
  return spans.every(isPlain) && `every ${formatList(spans.map((span) => span.join(" to ")))}`;
}
