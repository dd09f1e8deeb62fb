// Starts an observation, and changes servers. Only what has just been checked can be carried out.

import { element, inFormsWords, leave, whileBusy } from "./page.js";
import { change } from "./session.js";

const DOING = { apply: "Apply it", undo: "Take it back" };
const moment = (seconds) => new Date(seconds * 1000).toLocaleString();
const show = (...parts) => document.querySelector("#outcome").replaceChildren(...parts);
const alert = (tone, text) => element("p", text, { className: `alert lines ${tone}` });

function describeChange({ id, at, undone, settings, before, sysctls, evidence }) {
  const values = Object.entries({ ...settings, ...sysctls }).map(([name, value]) => `${name} = ${value ?? "removed"}${before[name] ? ` (was ${before[name]})` : ""}`);
  const made = element("details");
  made.append(element("summary", `${moment(at)}${undone ? `, undone ${moment(undone)}` : ""}: ${values.join(", ")}`), ...[`Change ${id}.`, ...evidence].map((text) => element("p", text, { className: "quiet" })));
  return made;
}

const describeServer = ({ host, role, summary, diff, warnings, changes }) => [
  element("h3", role ? `${host}, a ${role}` : host),
  element("p", summary),
  ...warnings.map((text) => alert("warn", text)),
  ...(diff ? [element("pre", diff, { tabIndex: 0 })] : []),
  ...changes.toReversed().map(describeChange),
];

async function run(form, action, check) {
  const { inventory, experiment, restart } = form.elements;
  // The page of a recommendation sends its goal and condition along, which hold only for its own experiment.
  const goal = action === "apply" && experiment.value === form.dataset.experiment ? location.search : "";
  const body = { check, restart: restart.checked, ...(action === "apply" && { experiment: experiment.value }) };
  show(element("p", check ? "Asking the servers…" : "Changing the servers. This goes on if you close the page.", { className: "quiet" }));
  const done = await change(`/api/v1/production/${encodeURIComponent(inventory.value)}/${action}${goal}`, body).catch((refusal) => ({ error: refusal.message, ...refusal.answer }));
  const { error, summary, notes = [], servers = [] } = done;
  const next = element("button", DOING[action] + (restart.checked ? ", restarting if need be" : ""), { className: "primary", type: "button" });
  next.addEventListener("click", () => whileBusy(form.elements, () => run(form, action, false)), { once: true });
  const isOffered = check && !error && action in DOING && servers.some(({ runs_with }) => runs_with === "old");
  show(
    ...(error ? [alert("bad", error)] : []),
    ...(summary ? [alert(error ? "warn" : check ? "" : "good", summary)] : []),
    ...notes.map((text) => element("p", text)),
    ...(isOffered ? [next] : []),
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
    const work = form.closest("#observe") ? observe(form) : run(form, event.submitter.value, true);
    whileBusy(form.querySelectorAll("button:enabled"), () => work);
  });
  // A check holds only for the choices that it was made with.
  page.querySelector("#apply form")?.addEventListener("change", () => show());
}
