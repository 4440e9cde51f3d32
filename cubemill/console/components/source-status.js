// A source's status and schedule, and the outcome of a pull.

import { inWords } from "../lib/cron-words.js";
import { count, dateTime } from "../lib/format.js";
import { isIdle, sourceHref } from "../lib/sources.js";
import { badge, link } from "./widgets.js";

const STATUSES = { INIT: ["", "not started"], ACTIVE: ["good", "active"], PAUSED: ["warn", "paused"] };
const OUTCOMES = {
  NOT_STARTED: ["warn", "waiting"],
  IN_PROGRESS: ["busy", "under way"],
  COMPLETE: ["good", "complete"],
  PARTIAL: ["warn", "partial"],
  ERROR: ["bad", "failed"],
};

export const sourceStatusBadge = (source) => badge(...STATUSES[source.status]);
export const outcomeBadge = (pullOrFile) => badge(...OUTCOMES[pullOrFile.status]);

/** Why a pull failed, what it waits for, or that it found nothing; otherwise false. */
export function remarkOnPull(run) {
  if (run.error) return run.error;
  if (run.retry_at) return `The source is busy, and has asked Cubemill to wait until ${dateTime(run.retry_at)}`;
  if (run.status === "NOT_STARTED") return "It starts when the pulls before it have ended";
  if (run.unsettled) return `${count(run.unsettled)} still being written, and left for the next pull`;
  if (run.status === "IN_PROGRESS" && run.finished_at) return "Fetched, but not all loaded yet";
  return isIdle(run) && "Nothing new";
}

/** When a source is pulled: on its schedule, after another source, or only when asked. */
export function timing({ poll_schedule: rule, timezone, after }, sources) {
  const predecessor = sources.find((each) => each.id === after);
  const schedule = rule && inWords({ scheduled_at: rule, timezone });
  if (!predecessor) return schedule ?? "Only when asked";
  return [schedule ? `${schedule}, and after ` : "After ", link(sourceHref(predecessor), predecessor.name)];
}
