// Starts a probe, and follows it until its result is on the page.

import { call } from "./api.js";
import { inFormsWords, leave, pause, whileBusy } from "./page.js";
import { change } from "./session.js";

const PROBES = "/api/v1/probes";
const EVERY_S = 2;

export function start(part) {
  const form = part.querySelector("form");
  const say = (text, isProblem) => Object.assign(part.querySelector("[role=status]"), { textContent: text }).classList.toggle("problem", isProblem);
  const attempt = (button, work) => whileBusy([button], () => work().catch((refusal) => say(inFormsWords(form, refusal.message), true)));
  const follow = async () => {
    for (; ; await pause(EVERY_S)) {
      const { running = true, phase } = await call(PROBES).catch((problem) => ({ phase: problem.message }));
      if (!running) return leave();
      say(phase, false);
    }
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { place, ...asked } = Object.fromEntries(new FormData(form));
    attempt(event.submitter, () => change(PROBES, { ...JSON.parse(place), ...asked }).then(() => leave()));
  });
  form.querySelector("[data-cancel]").addEventListener("click", ({ target }) => attempt(target, () => change(`${PROBES}/cancel`).then(() => leave())));
  if (part.dataset.running) follow();
}
