// Who is signed in, and what their role allows. The service enforces this; the console only hides what would fail.

import { get, post, token } from "./api.js";

const RIGHTS = {
  admin: ["read", "send", "edit", "administer"],
  editor: ["read", "send", "edit"],
  ingest: ["send"],
  reader: ["read"],
};

export let me = null;

export const may = (right) => RIGHTS[me.role].includes(right);

export async function signIn(secret) {
  token.set(secret);
  me = await get("me");
}

export async function signInWithCode(code) {
  await signIn((await post("sign-in", { code })).token);
}

export function signOut() {
  token.forget();
  me = null;
}
