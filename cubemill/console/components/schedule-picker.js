// Choosing when something runs, with a cron rule only for what the usual choices cannot say.

import { h } from "../lib/dom.js";
import { ZONE } from "../lib/format.js";
import { field, select } from "./widgets.js";

// In a rule, MM and HH stand for the chosen time of day.
const USUAL_RULES = [
  ["*/15 * * * *", "Every 15 minutes"],
  ["0 * * * *", "Every hour"],
  ["MM HH * * *", "Every day"],
  ["MM HH * * MON-FRI", "Monday to Friday"],
  ["MM HH * * MON-SAT", "Monday to Saturday"],
  ["MM HH 1 * *", "On the first of each month"],
];
const OTHER = "other";

/**
 * Gives {element, rule(), timezone()}, filled in from the saved rule and zone. `first` is the choice that needs no
 * clock, as a rule and its text: ["@arrival", "As files arrive"] or ["", "Only when asked"].
 */
export function schedulePicker(first, savedRule, savedZone) {
  const saved = choiceOf(savedRule ?? first[0], [first, ...USUAL_RULES]);
  const choice = select([first, ...USUAL_RULES, [OTHER, "By a cron rule…"]], saved.choice);
  const time = h("input", { type: "time", value: saved.time ?? "06:00", required: true });
  const cron = h("input", { value: saved.choice === OTHER && savedRule, placeholder: "e.g. 0 19 * * 1-5", required: true });
  const zone = h("input", { value: savedZone ?? ZONE, list: "time zones", required: true, autocomplete: "off" });
  const fields = new Map([[time, field("At", time)], [cron, field("Cron rule", cron)], [zone, field("Time zone", zone)]]);

  function showWhatApplies() {
    const show = (control, applies) => {
      fields.get(control).hidden = !applies;
      control.disabled = !applies;
    };
    show(time, choice.value.startsWith("MM HH"));
    show(cron, choice.value === OTHER);
    show(zone, choice.value !== first[0]);
  }

  function rule() {
    if (choice.value === OTHER) return cron.value.trim();
    const [hour, minute] = time.value.split(":").map(Number);
    return choice.value.replace("MM HH", `${minute} ${hour}`);
  }

  showWhatApplies();
  const zones = h("datalist", { id: "time zones" }, Intl.supportedValuesOf("timeZone").map((name) => h("option", name)));
  return {
    element: h("div.fields", { onchange: showWhatApplies }, field("When", choice), [...fields.values()], zones),
    rule,
    timezone: () => zone.value.trim(),
  };
}

/** The choice, and any time of day, that give exactly this rule. */
function choiceOf(rule, choices) {
  const isListed = (wanted) => choices.some(([each]) => each === wanted);
  if (isListed(rule)) return { choice: rule };
  const [, minute, hour, days] = rule.match(/^(0|[1-9]\d?) (0|[1-9]\d?) (.*)$/) ?? [];
  if (!isListed(`MM HH ${days}`)) return { choice: OTHER };
  return { choice: `MM HH ${days}`, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
}
