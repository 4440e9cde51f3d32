// The tokens that people and programs sign in with.

import { liveRegion } from "../components/live-region.js";
import { badge, button, buttonLink, card, confirmed, heading, hint, listTable, when } from "../components/widgets.js";
import { allOf, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { rolesInWords, scopeInWords } from "../lib/roles.js";
import { me } from "../lib/session.js";

export async function tokensPage({ signal }) {
  const content = await liveRegion(signal, () => allOf("tokens"), (tokens) => view(tokens, () => content.refresh()));
  return [
    heading("Tokens", "Give each person and program its own, with no more than it needs.",
      buttonLink("#/tokens/new", "Make a token", "primary")),
    content.element,
  ];
}

const hasEnded = (token) => token.revoked_at || (token.expires_at && new Date(token.expires_at) <= Date.now());

function view(tokens, refresh) {
  const [live, ended] = [tokens.filter((each) => !hasEnded(each)), tokens.filter(hasEnded)];
  const revokeButton = (token) =>
    button("Revoke", () => revoke(token).finally(refresh), { id: `Revoke ${token.id}`, "aria-label": `Revoke: ${token.name}` });
  const columns = [
    { title: "Name", cell: (token) => h("td.name", h("strong", token.name), hint(`made by ${token.created_by} `, when(token.created_at))) },
    { title: "Roles", cell: (token) => h("td.name", rolesInWords(token)) },
    { title: "Rows", cell: (token) => h("td.name", token.scope ? scopeInWords(token.scope) : "All") },
    { title: "Ends", cell: ending },
  ];
  return [
    card("In use", live.length
      ? listTable("Tokens in use", [...columns, { title: "Actions", cell: revokeButton }], live)
      : hint("There is none but the service's own admin token.")),
    ended.length > 0 &&
      h("details.card", { id: "ended tokens" }, h("summary", "Revoked or expired"), listTable("Tokens that have ended", columns, ended)),
  ];
}

function ending(token) {
  if (token.revoked_at) return [badge("bad", "revoked"), " ", when(token.revoked_at)];
  return token.expires_at ? when(token.expires_at) : "Never";
}

async function revoke({ id, name }) {
  const consequence = name === me.name
    ? "You are signed in with it, so you will be signed out. This cannot be undone."
    : "Whoever has it is signed out. What it has sent stays. This cannot be undone.";
  if (await confirmed(`Revoke ${name}?`, consequence, "Revoke")) await remove(`tokens/${id}`);
}
