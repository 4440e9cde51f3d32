// The page that asks for a token.

import { field, form, notice } from "../components/widgets.js";
import { h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";

export function signInPage(problem, onSignedIn) {
  const secret = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const submit = () => signIn(secret.value.trim()).then(onSignedIn);
  queueMicrotask(() => secret.focus());
  return h("main.sign-in",
    h("div.card",
      h("img", { src: "console/logo.svg", alt: "", width: 44, height: 44 }),
      h("h1", "Sign in to Cubemill"),
      h("p.hint", "Paste your token, or open the link that ", h("code", "cubemill serve"), " printed."),
      problem && notice("bad", problem),
      form("Sign in", submit, field("Token", secret)),
    ),
  );
}
