// Making a token, and showing it the one time that it can be shown.

import { checkedForm, namedField } from "../components/checked-form.js";
import { dropDown, listEditor, optionsOf, textBox } from "../components/controls.js";
import { button, buttonLink, card, field, heading, hint, link, region, row, toast } from "../components/widgets.js";
import { post } from "../lib/api.js";
import { allSpecs } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { ROLES, rolesInWords, scopeInWords } from "../lib/roles.js";

const NAME_RULE = "A letter, and then letters, digits or . _ @ -";

export async function tokenForm() {
  const specs = await allSpecs();
  const content = region();
  const token = {};
  const grants = [{ role: "reader" }];
  const scope = scopeEditor(specs.filter((spec) => spec.kind === "dimension" && spec.key?.length));
  const roles = Object.entries(ROLES).map(([name, { title }]) => [name, title]);
  const projects = new Set(specs.map((spec) => spec.project).filter(Boolean));

  async function save() {
    const expiry = token.lastDay && new Date(`${token.lastDay}T23:59:59`).toISOString();
    const made = await post("tokens", { name: token.name, role: roleOf(grants), scope: scope.value(), expires_at: expiry || null });
    await content.show(() => secretCard(made));
  }

  const nameRules = { required: true, maxlength: 64, pattern: "[A-Za-z][\\w.@\\-]*", title: NAME_RULE };
  await content.show(() =>
    checkedForm({ verb: "Make the token", action: save },
      card("For whom",
        h("div.fields",
          namedField("name", "Name", textBox(token, "name", nameRules), NAME_RULE),
          namedField("expires_at", "Last day", textBox(token, "lastDay", { type: "date" }), "If empty, it works until it is revoked."))),
      card("What it may do",
        listEditor("Roles", "role", grants, (grant) => [
          field("Role", dropDown(grant, "role", roles)),
          field("In the project", textBox(grant, "project", { placeholder: "All projects", list: "projects" })),
        ]),
        h("datalist", { id: "projects" }, [...projects].map((name) => h("option", name))),
        hint(Object.values(ROLES).map(({ title, meaning }) => `${title}: ${meaning}.`).join(" "))),
      card("Which rows", scope.element)));
  return [heading("Make a token", null, link("#/tokens", "All tokens")), content.element];
}

/** The token's `role`: one, a list, or a list for each project. */
function roleOf(grants) {
  const byProject = Map.groupBy(grants, (grant) => grant.project?.trim() ?? "");
  const rolesIn = (project) => {
    const roles = [...new Set(byProject.get(project).map((grant) => grant.role))];
    return roles.length > 1 ? roles : roles[0];
  };
  if (grants.length === 0) throw new Error("Give it a role.");
  if (!byProject.has("")) return Object.fromEntries([...byProject.keys()].map((project) => [project, rolesIn(project)]));
  if (byProject.size > 1) throw new Error("Name a project for each role, or for none.");
  return rolesIn("");
}

/** Confines a token to some of a dimension's rows, such as the schools of a district. */
function scopeEditor(dimensions) {
  const choice = {};
  const slot = h("div.stack");
  let lines;

  function show() {
    const columns = dimensions.find((each) => each.name === choice.dimension)?.columns.map((each) => each.name);
    lines = [{}];
    fill(slot, columns && [
      listEditor("Its rows", "value", lines, (line) => [
        field("Column", dropDown(line, "column", optionsOf(columns))),
        field("Is", textBox(line, "value", { required: true })),
      ]),
      hint("A row must have one of the given values in each of the columns."),
    ]);
  }

  function value() {
    if (!choice.dimension) return null;
    if (lines.length === 0) throw new Error("Add a value that its rows must have.");
    const byColumn = [...Map.groupBy(lines, (line) => line.column)];
    const where = byColumn.map(([column, some]) => [column, some.map((line) => line.value.trim())]);
    return { dimension: choice.dimension, where: Object.fromEntries(where) };
  }

  const options = [["", "Nothing: all rows"], ...optionsOf(dimensions.map((each) => each.name))];
  const list = dropDown(choice, "dimension", options, { onchange: show });
  const advice = "A dimension with a key, such as the schools. The token then reads and sends only rows of the chosen ones.";
  return { element: [h("div.fields", namedField("scope", "Confined by", list, advice)), slot], value };
}

function secretCard(made) {
  const secret = h("input", { value: made.token, readonly: true, onfocus: () => secret.select() });
  const copy = () => navigator.clipboard.writeText(made.token).then(() => toast("good", "Copied."));
  return card(`The token of ${made.name}`,
    hint(`${rolesInWords(made)}${made.scope ? `, for ${scopeInWords(made.scope)}` : ""}.`),
    field("Copy it now: it will not be shown again", secret),
    row(isSecureContext && button("Copy", copy, { class: "primary" }), buttonLink("#/tokens", "Done")));
}
