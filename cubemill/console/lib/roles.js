// A token's roles and scope, as lists and in words.

import { asText } from "./json.js";

export const ROLES = {
  reader: { title: "Reader", meaning: "reads and exports rows", rights: ["read"] },
  ingest: { title: "Sender", meaning: "sends files, and corrects its own", rights: ["send"] },
  editor: { title: "Editor", meaning: "reads, sends, and changes specs and schedules", rights: ["read", "send", "edit"] },
  admin: { title: "Admin", meaning: "does everything", rights: ["read", "send", "edit", "administer"] },
};

/** Each role with the project that it holds in, or null for all. `role` is one, a list, or either for each project. */
export function grantsOf({ role, projects }) {
  const isByProject = typeof role === "object" && !Array.isArray(role);
  const byProject = isByProject ? Object.entries(role) : (projects ?? [null]).map((project) => [project, role]);
  return byProject.flatMap(([project, roles]) => [roles].flat().map((each) => ({ role: each, project })));
}

/** Such as "Reader; Editor in north". */
export const rolesInWords = (token) =>
  grantsOf(token).map(({ role, project }) => ROLES[role].title + (project ? ` in ${project}` : "")).join("; ");

/** Such as "school: district is Agra or Banda". */
export function scopeInWords({ dimension, where }) {
  const tests = Object.entries(where).map(([column, values]) => `${column} is ${[values].flat().map(asText).join(" or ")}`);
  return `${dimension}: ${tests.join(", and ")}`;
}
