// The registered specs, in one shape whatever their kind.

import { get } from "./api.js";

export const KINDS = {
  event: "things that happened, such as a day's attendance",
  dimension: "reference data, such as a list of schools",
  dataset: "a summary table",
};

/** `id` is the name of a spec's table, which is safe in an address. */
export async function allSpecs() {
  const lists = await Promise.all(Object.keys(KINDS).map((kind) => get(`spec/${kind}`)));
  return lists.flatMap((list) => list.specs).map((spec) => ({
    ...spec,
    kind: spec.ingestion_type,
    name: spec[`${spec.ingestion_type}_name`],
    id: spec.table.replace("ingestion.", ""),
    isDerived: spec.inputs.length > 0 || spec.schema == null, // a shared dataset hides its inputs
  }));
}

export function findSpec(specs, wanted) {
  const spec = specs.find((each) => each.id === wanted || each.name === wanted);
  if (!spec) throw new Error(`No event, dimension or dataset is called '${wanted}'`);
  return spec;
}

export const specPath = (spec) => `spec/${spec.kind}/${encodeURIComponent(spec.id)}`;

/** The versions of a spec, oldest first. */
export const versionsOf = async (spec) => (await get(specPath(spec))).versions;

/** Throws if someone has changed the spec since it was shown, as saving or deleting it would then undo their work. */
export async function requireCurrent(spec) {
  const { pid, version } = await get(specPath(spec));
  if (pid === spec.pid && version === spec.version) return;
  throw new Error(`${spec.name} has been changed since you opened this page, so nothing was done. Open it again.`);
}

export const specHref = (name) => `#/specs/${encodeURIComponent(name)}`;
export const dataHref = (name) => `#/data/${encodeURIComponent(name)}`;
export const specOptions = (specs) => specs.map((spec) => [spec.id, `${spec.name} (${spec.kind})`]);
