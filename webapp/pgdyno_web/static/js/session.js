// Signing in and out. A change that lacks the token asks for it and goes on, so that nothing typed is lost.

import { call, token } from "./api.js";

const SESSION = "/api/v1/session";
const dialog = document.querySelector("#token-dialog");
const button = document.querySelector("#session");

function showState() {
  button.textContent = token.get() ? "Sign out" : "Sign in";
  button.hidden = Boolean(document.querySelector("#sign-in"));
}

function acceptTokens(form, then) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // The whole link that `pgdyno serve` printed will do, and so will the header's value.
    const bearer = form.elements.token.value.trim().replace(/^\S*#token=|^Bearer +/, "");
    try {
      if (!/^[ -~]+$/.test(bearer)) throw new Error(bearer ? "That is not the token: it has a character that no token has, such as a curly quote." : "The token is empty.");
      await call(SESSION, { method: "POST", bearer });
    } catch (refusal) {
      form.querySelector(".problem").textContent = refusal.status === 401 ? "That is not the token." : refusal.message;
      form.elements.token.select();
      return;
    }
    token.set(bearer);
    form.reset();
    showState();
    then();
    document.dispatchEvent(new Event("signed-in"));
  });
}

function openDialog(problem = "") {
  dialog.querySelector(".problem").textContent = problem;
  dialog.showModal();
}

async function askForToken(problem) {
  openDialog(problem);
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (!token.get()) throw new Error("Nothing was done: that needs the token.");
}

export async function change(path, body, method = "POST", problem = "") {
  if (!token.get()) await askForToken(problem);
  try {
    return await call(path, { method, body, bearer: token.get() });
  } catch (refusal) {
    if (refusal.status !== 401) throw refusal;
    token.forget();
    showState();
    return change(path, body, method, "The token that this browser had is no longer the right one. Give the present one, and your action goes on.");
  }
}

function startSignInPage(page) {
  const form = page.querySelector("form");
  acceptTokens(form, () => (page.dataset.reload ? location.reload() : location.replace("/")));
  // `pgdyno serve` prints a link with the token after the #, which is sent to no server.
  const followLink = () => {
    const linked = new URLSearchParams(location.hash.slice(1)).get("token");
    if (!linked) return form.elements.token.focus();
    history.replaceState(null, "", location.pathname);
    form.elements.token.value = linked;
    form.requestSubmit();
  };
  addEventListener("hashchange", followLink);
  followLink();
}

export function startSession() {
  showState();
  acceptTokens(dialog.querySelector("form"), () => dialog.close());
  document.querySelectorAll("#sign-in").forEach(startSignInPage);
  button.addEventListener("click", async () => {
    if (!token.get()) return openDialog();
    token.forget();
    showState();
    await call(SESSION, { method: "DELETE" });
    location.reload();
  });
}
