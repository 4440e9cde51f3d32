// The saved secrets of sources and sinks: who uses them, and changing them.

import { formDialog } from "../components/form-dialog.js";
import { liveRegion } from "../components/live-region.js";
import { secretsEditor } from "../components/secrets.js";
import { button, confirmed, empty, field, heading, hint, link, listTable, row, when } from "../components/widgets.js";
import { allOf, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";

export async function credentialsPage({ signal }) {
  const refresh = () => content.refresh();
  const content = await liveRegion(signal, () => allOf("data_credentials", { expand: 1 }), (all) => view(all, refresh));
  return [
    heading("Credentials", "The secrets of sources and sinks. They can be replaced, but never shown.",
      button("Add credentials", () => edit().then(refresh), { class: "primary" })),
    content.element,
  ];
}

function view(all, refresh) {
  const advice = "Secrets that are entered with a source or a sink appear here. Add some here to share them among several.";
  const action = (text, credentials, act) =>
    button(text, () => act(credentials).finally(refresh), {
      id: `${text} ${credentials.id}`, "aria-label": `${text}: ${credentials.name}`,
    });
  const actions = (each) => row(action("Change", each, edit), usersOf(each).length === 0 && action("Delete", each, discard));
  return h("div.card", all.length === 0
    ? empty("No credentials yet", advice)
    : listTable("Credentials", [
        { title: "Name", cell: (each) => h("td.name", h("strong", each.name), hint(each.description)) },
        { title: "Secrets", cell: (each) => h("td.name", each.secret_names.join(", ")) },
        { title: "Used by", cell: (each) => h("td.name", usersOf(each).length ? usersOf(each) : hint("Nothing")) },
        { title: "Changed", cell: (each) => when(each.updated_at) },
        { title: "Actions", cell: actions },
      ], all));
}

const usersOf = (credentials) =>
  ["sources", "sinks"].flatMap((page) =>
    credentials[`data_${page}`].map(({ id, name }) => h("div", link(`#/${page}/${id}`, name))));

function edit(stored) {
  const name = h("input", { value: stored?.name, required: true, maxlength: 255, autocomplete: "off" });
  const description = h("input", { value: stored?.description, autocomplete: "off" });
  const secrets = secretsEditor(stored?.secret_names ?? []);
  function action() {
    const body = { name: name.value.trim(), description: description.value.trim() || null, credentials: secrets.changes() };
    return stored ? put(`data_credentials/${stored.id}`, { ...body, updated_at: stored.updated_at }) : post("data_credentials", body);
  }
  const title = stored ? `Change ${stored.name}` : "Add credentials";
  return formDialog({ title, verb: "Save credentials", action, labels: { name: "Name" } },
    field("Name", name), field("Description", description), secrets.element,
    !stored && hint("You can also leave the secrets for a source's form, which knows the ones that its type needs."));
}

async function discard({ id, name, updated_at: updatedAt }) {
  if (!(await confirmed(`Delete ${name}?`, "Its secrets cannot be brought back.", "Delete"))) return;
  await remove(`data_credentials/${id}`, { updated_at: updatedAt });
}
