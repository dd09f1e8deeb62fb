// An experiment's buttons, and its progress and log while it runs.

import { call } from "./api.js";
import { start as drawFigures } from "./charts/figure.js";
import { describe, duration, element, inFormsWords, leave, pause, plural, refresh, whileBusy } from "./page.js";
import { change } from "./session.js";

const EVERY_S = 2;
const MOST_LOG_CHARACTERS = 200_000;

function showProgress(panel, { state, phase, phase_share, cancelling, finished, total, running, seconds_left, may_end_early }) {
  Object.assign(document.querySelector("#state .tag"), { className: `tag ${state}`, textContent: state });
  const heading = total ? `${finished} of ${plural(total, "trial")} finished` : "Observing";
  // A screen reader speaks each change.
  if (panel.querySelector("h2").textContent !== heading) panel.querySelector("h2").textContent = heading;
  // Before the first trial and after the last, that time would stand still.
  const left = phase ? "" : `${may_end_early ? "At most" : "About"} ${duration(seconds_left)} of trials left`;
  panel.querySelector(".left").textContent = cancelling ? "Cancelling" : left;
  Object.assign(panel.querySelector("progress"), phase_share ? { max: 1, value: phase_share } : { max: total, value: finished });
  const lines = running.map((trial) => `Trial ${trial.id} on ${trial.host}: ${trial.phase}. ${describe(trial.factors)}`);
  showActivity(panel, lines.length ? lines : [phase ?? state]);
}

const showActivity = (panel, lines) => panel.querySelector(".activity").replaceChildren(...lines.map((line) => element("li", line)));

async function extendLog(log, api) {
  const { text, next_offset } = await call(`${api}/logs/ansible?offset=${log.dataset.follow}`);
  log.dataset.follow = next_offset;
  if (!text) return;
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.textContent = (log.textContent + text).slice(-MOST_LOG_CHARACTERS);
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

async function follow(panel, api) {
  for (let shown = Number(panel.dataset.finished); ; await pause(EVERY_S)) {
    if (document.hidden) continue;
    try {
      const progress = await call(`${api}/progress`);
      if (!["queued", "running"].includes(progress.state)) return location.reload();
      showProgress(panel, progress);
      for (const log of document.querySelectorAll("[data-follow]")) await extendLog(log, api);
      if (progress.finished !== shown && panel.querySelector("[data-follow]") && (await refresh("#results"))) {
        shown = progress.finished;
        await drawFigures();
      }
    } catch (problem) {
      showActivity(panel, [`${problem.message} The experiment goes on regardless.`]);
    }
  }
}

async function act(path, body) {
  try {
    await change(path, body);
    await leave();
  } catch (refusal) {
    document.querySelector("#action-problem").textContent = refusal.message;
  }
}

async function showCost(form, api) {
  const { repeats, cost } = form.elements;
  const asked = repeats.value;
  const said = await call(`${api}/extension?repeats=${encodeURIComponent(asked)}`).then(
    ({ trials, expected_s }) => `That is ${plural(trials, "trial")}, and about ${duration(expected_s)}.`,
    (refusal) => inFormsWords(form, refusal.message),
  );
  if (asked === repeats.value) cost.textContent = asked ? said : "";
}

export function start(page) {
  for (const form of page.querySelectorAll("[data-extend]")) {
    form.addEventListener("input", () => showCost(form, page.dataset.api));
    showCost(form, page.dataset.api);
  }
  page.addEventListener("click", ({ target }) => {
    if (target.dataset.action) whileBusy([target], () => act(`${page.dataset.api}/${target.dataset.action}`));
  });
  page.addEventListener("submit", (event) => {
    if (!("extend" in event.target.dataset)) return;
    event.preventDefault();
    whileBusy([event.submitter], () => act(`${page.dataset.api}/extend`, { repeats: event.target.elements.repeats.value }));
  });
  for (const log of page.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
  for (const panel of page.querySelectorAll("#live")) follow(panel, page.dataset.api);
}
