// Says what a capture would do, and only then offers to do it.
import { call } from "./api.js";
import { element, inFormsWords, whileBusy } from "./page.js";
import { change } from "./session.js";

const LOOKING_MS = 1000;

export function start(section) {
  const form = section.querySelector("form");
  if (!form) return;
  const show = (...parts) => section.querySelector("[role=status]").replaceChildren(...parts);
  const attempt = (work) =>
    whileBusy(section.querySelectorAll("button"), async () => {
      section.querySelector(".problem").textContent = "";
      await work().catch((refusal) => (section.querySelector(".problem").textContent = inFormsWords(form, refusal.message)));
    });
  const button = (label, work) => Object.assign(element("button", label, { type: "button" }), { onclick: () => attempt(work) });
  const follow = ({ running, phase, result, error }) => {
    if (running) setTimeout(() => call("/api/v1/captures").then(follow, () => follow({ running, phase: "The dashboard does not answer." })), LOOKING_MS);
    if (running) show(element("p", phase ?? ""), button("Stop it", () => change("/api/v1/captures/stop", {})));
    else if (error) show(element("p", `The last capture failed: ${error}`, { className: "alert bad lines" }));
    else if (result) show(element("p", `The last capture wrote ${result.matrix}`, { className: "alert good" }), ...result.notes.map((text) => element("p", text)));
  };
  form.addEventListener("change", () => show());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    const { output, ...asked } = Object.fromEntries(new FormData(form));
    attempt(async () => {
      const { summary } = await change("/api/v1/captures/plan", asked);
      show(...summary.map((text) => element("p", text)), button("Capture", async () => follow(await change("/api/v1/captures", { ...asked, output }))));
    });
  });
  call("/api/v1/captures").then(follow);
}
