// A sink's status and schedule, and the outcome of a send.

import { inWords } from "../lib/cron-words.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { inPlainWords } from "../lib/plain-words.js";
import { LABELS } from "../lib/setting-labels.js";
import { outcomeBadge } from "./source-status.js";
import { badge, hint, row, when } from "./widgets.js";

export const sinkBadge = (sink) => sink.paused && badge("warn", "paused");

export function sendTiming({ schedule: rule, timezone, after_load: afterLoad }) {
  if (!rule) return afterLoad ? "After each load" : "Only when asked";
  return inWords({ scheduled_at: rule, timezone }) + (afterLoad ? ", and after each load" : "");
}

export function sendOutcome(send) {
  const remark = (send.error && inPlainWords(send.error, LABELS)) ?? (send.path && `${counted(send.records, "row")} to ${send.path}`);
  const retry = send.retry_at && hint("It is tried again ", when(send.retry_at), ".");
  return h("td.outcome", row(outcomeBadge(send), when(send.created_at)), hint(remark), retry);
}
