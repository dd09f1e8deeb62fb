// Renames, annotates, relabels and deletes. A deletion shows what would go, and asks first.

import { call } from "./api.js";
import { forget } from "./drafts.js";
import { element, fieldsOf, inFormsWords, isEdited, leave, whileBusy } from "./page.js";
import { change } from "./session.js";


const staying = ({ spared }) => spared.map(({ id, name, reason }) => `${name} (#${id}) stays, since ${reason}.`);

async function isConfirmed(planned) {
  const dialog = document.querySelector("#confirm-dialog");
  const names = planned.experiments.length > 1 ? planned.experiments.map(({ id, name }) => `${name} (#${id})`) : [];
  const lines = [...names, ...staying(planned), ...planned.warnings, "That cannot be taken back."];
  dialog.querySelector("h2").textContent = planned.summary;
  dialog.querySelector("ul").replaceChildren(...lines.map((line) => element("li", line)));
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

async function prune(form, say) {
  const asked = Object.fromEntries(new FormData(form));
  const planned = await change("/api/v1/prune", { ...asked, dry_run: true });
  if (!planned.experiments.length) return say([planned.summary, ...staying(planned)].join("\n"));
  if (!(await isConfirmed(planned))) return;
  await change("/api/v1/prune", { ...asked, only: planned.experiments.map(({ id }) => id) });
  await leave();
}

async function remove(api) {
  if (!(await isConfirmed(await change(`${api}?dry_run=true`, undefined, "DELETE")))) return;
  await change(api, undefined, "DELETE");
  await leave("/");
}

// A field that was not touched may be out of date, and so may the note that a new one is to replace.
function edited(form) {
  const changed = Object.fromEntries(fieldsOf(form).filter(isEdited).map((field) => [field.name, field.value]));
  return "note" in changed ? { ...changed, note_was: form.elements.note.defaultValue } : changed;
}

async function mayShareItsName(name) {
  const other = name && (await call(`/api/v1/experiments?q=${encodeURIComponent(name)}&per_page=1000`)).experiments.find((each) => each.name === name);
  return !other || confirm(`Experiment ${other.id} has that name too. The name will stand for the newest, and they will make one trend. Go on?`);
}

async function save(form, api, submitter) {
  const { relabel } = form.dataset;
  if (!relabel && !(await mayShareItsName(edited(form).name?.trim()))) return;
  if (relabel) await change(`${api}/labels`, { key: relabel, new: submitter.value === "remove" ? null : form.elements.new.value });
  else await change(api, edited(form), "PATCH");
  if (!relabel) forget(form);
  // The address may hold the old name.
  history.replaceState(null, "", location.href.replace(/\/experiments\/[^/?#]+/, api.replace("/api/v1", "")));
  await leave();
}

export function start(part) {
  const api = part.closest("[data-api]")?.dataset.api;
  const say = (text) => (part.querySelector("[role=alert], [role=status]").textContent = text);
  const attempt = (form, work) => {
    say("");
    whileBusy(part.querySelectorAll("button"), () => work().catch((refusal) => say(inFormsWords(form, refusal.message))));
  };
  part.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(event.target, () => (api ? save(event.target, api, event.submitter) : prune(event.target, say)));
  });
  part.querySelector("[data-delete]")?.addEventListener("click", ({ target }) => attempt(target.form, () => remove(api)));
}
