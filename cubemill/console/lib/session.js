// Who is signed in, and what their roles allow. The service enforces this; the console only hides what would fail.

import { get, post, token } from "./api.js";
import { ROLES, grantsOf } from "./roles.js";

export let me = null;

export const may = (right) => grantsOf(me).some(({ role }) => ROLES[role].rights.includes(right));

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
