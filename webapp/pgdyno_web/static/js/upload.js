// Sends files to be imported, and says what became of them. Only an import that stored them clears the form.

import { forget } from "./drafts.js";
import { element, inFormsWords, plural, whileBusy } from "./page.js";
import { change } from "./session.js";

const COUNTED = { runs: "run", logs: "transaction log", dbt2_runs: "DBT-2 run", fsync_runs: "pg_test_fsync run", trials: "trial", probes: "probe", completed: "checkpoint", settings: "setting", checkpoints_timed: "timed checkpoint", checkpoints_requested: "requested checkpoint", too_frequent_s: "hurried checkpoint" };

const form = document.querySelector("#upload");
const show = (...parts) => form.querySelector("#outcome").replaceChildren(...parts);

function box(className, heading, items) {
  const [made, list] = [element("div", "", { className }), element("ul")];
  for (const item of items) list.appendChild(element("li")).append(item);
  made.append(element("strong", heading), list);
  return made;
}

function filled(submitter) {
  const body = new FormData(form, submitter);
  for (const file of [...form.querySelector("#files").files, ...form.querySelector("#folder").files]) body.append("file", file, file.webkitRelativePath || file.name);
  const pasted = form.querySelector("#pasted").value;
  if (pasted.trim()) body.append("file", new Blob([pasted]), "pasted.txt");
  const files = body.getAll("file");
  if (!files.length) throw new Error("Choose a file or a folder, or paste some text.");
  if (files.length > form.dataset.mostFiles) throw new Error(`That is more than ${form.dataset.mostFiles} files. Pack them in an archive.`);
  if (files.reduce((sum, { size }) => sum + size, 0) > form.dataset.mostBytes) throw new Error("That is too large. Compress it, or use `pgdyno import`.");
  return body;
}

function whatWasFound(outcome) {
  const count = (found) => (typeof found === "number" ? found : Object.keys(found ?? {}).length);
  return Object.entries(COUNTED).flatMap(([key, noun]) => (count(outcome[key]) ? plural(count(outcome[key]), noun) : []));
}

const whereItWent = ({ experiments, probes, comparable }) => [
  ...experiments.map(({ id, name }) => element("a", `${name} (#${id})`, { href: `/experiments/${id}` })),
  ...comparable.toReversed().map(({ id, name }) => element("a", `Compare it with ${name} (#${id}), which has the same workload`, { href: `/compare?experiment=${id}&experiment=${experiments[0].id}` })),
  ...probes.map(({ id, verdict }) => element("a", `Probe ${id}: ${verdict}`, { href: "/hosts" })),
];

async function send(submitter) {
  try {
    const body = filled(submitter);
    show(element("p", "Sending and reading…", { className: "quiet" }));
    const outcome = await change("/api/v1/imports", body);
    if (!body.has("dry_run")) {
      form.reset(); // Or the next file would get this one's labels.
      forget(form);
    }
    const kinds = `Read as ${outcome.kinds.join(", ")}.`;
    show(
      body.has("dry_run")
        ? box("alert", `${kinds} Nothing was stored.`, whatWasFound(outcome))
        : box("alert good", `${kinds} Imported ${outcome.imported}; ${outcome.already_stored} stored already.`, whereItWent(outcome)),
      ...(outcome.warnings.length ? [box("alert warn", "Warnings", outcome.warnings.map((text) => inFormsWords(form, text)))] : []),
    );
  } catch (refusal) {
    const isUnknown = refusal.status === 0 || [502, 504].includes(refusal.status) || refusal instanceof TypeError;
    const heading = isUnknown ? "No answer came, so it may or may not be stored. Send it again: nothing is stored twice." : "Nothing was stored.";
    show(box("alert bad", heading, inFormsWords(form, refusal.message).split("\n")));
  }
}

export function start() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const sending = send(event.submitter); // Before the buttons are disabled, since a disabled one adds no field.
    whileBusy(form.querySelectorAll("button"), () => sending);
  });
}
