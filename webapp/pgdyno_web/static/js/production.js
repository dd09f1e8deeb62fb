// Starts an observation, and changes servers. Only what has just been checked can be carried out.

import { element, inFormsWords, leave, whileBusy } from "./page.js";
import { change } from "./session.js";

const DOING = { apply: "Apply it", undo: "Take it back" };
const moment = (seconds) => new Date(seconds * 1000).toLocaleString();
const show = (...parts) => document.querySelector("#outcome").replaceChildren(...parts);
const alert = (tone, text) => element("p", text, { className: `alert lines ${tone}` });

const by = (name) => (name ? ` by ${name}` : "");

function describeChange({ id, at, undone, author, undo_author, settings, before, sysctls, evidence }) {
  const values = Object.entries({ ...settings, ...sysctls }).map(([name, value]) => `${name} = ${value ?? "removed"}${before[name] ? ` (was ${before[name]})` : ""}`);
  const made = element("details");
  made.append(element("summary", `${moment(at)}${by(author)}${undone ? `, undone ${moment(undone)}${by(undo_author)}` : ""}: ${values.join(", ")}`), ...[`Change ${id}.`, ...evidence].map((text) => element("p", text, { className: "quiet" })));
  return made;
}

const describeServer = ({ host, role, summary, diff, warnings, changes }) => [
  element("h3", role ? `${host}, a ${role}` : host),
  element("p", summary),
  ...warnings.map((text) => alert("warn", text)),
  ...(diff ? [element("pre", diff, { tabIndex: 0 })] : []),
  ...changes.toReversed().map(describeChange),
];

function offer(form, label, work) {
  const button = element("button", label, { className: "primary", type: "button" });
  button.addEventListener("click", () => whileBusy(form.elements, work), { once: true });
  return button;
}

// Without a `plan` it only checks.
async function run(form, action, plan) {
  const { inventory, experiment, restart } = form.elements;
  const check = !plan;
  // The page of a recommendation sends its goal and condition along, which hold only for its own experiment.
  const goal = action === "apply" && experiment.value === form.dataset.experiment ? location.search : "";
  const body = { check, plan, restart: restart.checked, ...(action === "apply" && { experiment: experiment.value }) };
  show(element("p", check ? "Asking the servers…" : "Changing the servers. This goes on if you close the page.", { className: "quiet" }));
  const done = await change(`/api/v1/production/${encodeURIComponent(inventory.value)}/${action}${goal}`, body).catch((refusal) => ({ error: refusal.message, ...refusal.answer }));
  const { error, summary, notes = [], warnings = [], servers = [] } = done;
  const isOffered = done.plan && servers.some(({ runs_with }) => runs_with === "old");
  const applyWaits = action === "apply" && servers.some(({ waiting }) => Object.keys(waiting).length);
  const unfinished = error || isOffered ? null : servers.some(({ undo_waits }) => undo_waits) ? "undo" : applyWaits && "apply";
  const finish = () => {
    restart.checked = true;
    return run(form, unfinished);
  };
  show(
    ...(error ? [alert("bad", error)] : []),
    ...(summary ? [alert(error ? "warn" : check ? "" : "good", summary)] : []),
    ...notes.map((text) => element("p", text)),
    ...warnings.map((text) => alert("warn", text)),
    ...(isOffered ? [offer(form, DOING[action] + (restart.checked ? ", restarting if need be" : ""), () => run(form, action, done.plan))] : []),
    ...(unfinished ? [offer(form, `Check the restart that finishes the ${unfinished === "undo" ? "undo" : "change"}`, finish)] : []),
    ...servers.flatMap(describeServer),
  );
}

async function observe(form) {
  try {
    const { id } = await change("/api/v1/observations", Object.fromEntries(new FormData(form)));
    await leave(`/experiments/${id}`);
  } catch (refusal) {
    document.querySelector("#observe .problem").textContent = inFormsWords(form, refusal.message.replace("period:", "For:"));
  }
}

export function start(page) {
  page.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    const work = form.closest("#observe") ? observe(form) : run(form, event.submitter.value);
    whileBusy(form.querySelectorAll("button:enabled"), () => work);
  });
  // A check holds only for the choices that it was made with.
  page.querySelector("#apply form")?.addEventListener("change", () => show());
}
