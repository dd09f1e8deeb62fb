// The matrix editor: checks the text as it is typed, marks the line at fault, and launches it.

import { call, token } from "./api.js";
import { forget } from "./drafts.js";
import { duration, isEdited, leave, plural, whileBusy } from "./page.js";
import { change } from "./session.js";

const AFTER_TYPING_MS = 400;
const FEWEST_ROWS = 16;
const TUNE_SECTION = /^tune\s*:/im;

const form = document.querySelector("#launch");
const { matrix, tune, inventory } = form.elements;
const editor = form.querySelector(".editor");
const discard = form.querySelector("#discard");
let newestCheck = 0;

function request() {
  const boxes = [...form.querySelectorAll(`[data-inventory="${CSS.escape(inventory.value)}"] input`)];
  const hosts = boxes.filter((box) => box.checked).map((box) => box.value);
  if (boxes.length && !hosts.length) throw new Error("Pick at least one host.");
  return { matrix: matrix.value, inventory: inventory.value, hosts, tune: tune.value === "true" };
}

function numberLines() {
  const count = matrix.value.split("\n").length;
  matrix.rows = Math.max(FEWEST_ROWS, count + 1);
  editor.querySelector(".gutter").textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
}

function showOutline(heading, detail = "") {
  form.querySelector("#outline strong").textContent = heading;
  form.querySelector("#outline p").textContent = detail;
}

function showFault({ message = "", line } = {}) {
  form.querySelector("#fault").textContent = line && !message.startsWith("line ") ? `Line ${line}: ${message}` : message;
  matrix.setAttribute("aria-invalid", Boolean(message));
  editor.classList.toggle("faulty", Boolean(line));
  editor.style.setProperty("--line-at-fault", line ?? 0);
}

function showPlan(plan) {
  const trials = plural(plan.trials, "trial");
  const build = plan.needs.includes("build") ? " An engine that is not cached yet takes a few minutes more to build." : "";
  const shape = plan.tune ? "The search and its confirmation" : plural(plan.combinations, "combination");
  const count = plan.tune ? `Up to ${trials}, about` : plan.budget_s ? `${trials} to begin with, and up to` : `${trials}, about`;
  showOutline(`${count} ${duration(plan.expected_s)}`, [`${shape}, timed on one host.${build}`, ...plan.outlook.notes].join(" "));
}

async function check() {
  const own = ++newestCheck;
  const needsToken = () => showOutline("Not checked yet", "Sign in to check the matrix as you type.");
  if (!token.get()) return needsToken();
  const plan = async () => call("/api/v1/plans", { method: "POST", body: request() });
  const outcome = await plan().catch((refusal) => refusal);
  if (own !== newestCheck) return;
  if (outcome.status === 401) return needsToken();
  showFault(outcome instanceof Error ? outcome : { message: outcome.outlook.doubts.join("\n"), line: outcome.doubtful_line });
  if (outcome instanceof Error) showOutline("Not ready", "Mend what is shown under the matrix.");
  else showPlan(outcome);
}

async function launch() {
  newestCheck += 1;
  try {
    const { id } = await change("/api/v1/experiments", request());
    forget(form);
    await leave(`/experiments/${id}`);
  } catch (refusal) {
    showFault(refusal);
    matrix.focus();
  }
}

export function start() {
  let timer;
  let hadSection = false;
  const follow = () => {
    numberLines();
    discard.hidden = !isEdited(matrix);
    if (hadSection !== TUNE_SECTION.test(matrix.value)) tune.value = hadSection = !hadSection;
  };
  form.addEventListener("input", () => {
    follow();
    clearTimeout(timer);
    timer = setTimeout(check, AFTER_TYPING_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(timer);
    whileBusy([form.querySelector("button.primary")], launch);
  });
  discard.addEventListener("click", () => {
    if (!confirm("Discard your edits of this matrix?")) return;
    matrix.value = matrix.defaultValue;
    matrix.dispatchEvent(new Event("input", { bubbles: true }));
  });
  document.querySelector("#starting-point").addEventListener("submit", (event) => {
    if (isEdited(matrix) && !confirm("Load that matrix in place of the one that you have edited? Going back brings yours again.")) event.preventDefault();
  });
  document.addEventListener("signed-in", check);
  follow();
  check();
}
