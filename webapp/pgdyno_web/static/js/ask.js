// Completes settings' names from the engine's catalogue, and says what the chosen one takes.

import { call } from "./api.js";
import { element } from "./page.js";

const offer = (id, pairs) => document.getElementById(id).replaceChildren(...pairs.map(([value, label = ""]) => element("option", "", { value, label })));

export function start(form) {
  const { engine, setting, values } = form.elements;
  if (!setting) return;
  const hint = form.querySelector("#setting-hint");
  const usualHint = hint.textContent;
  let catalogue = [];
  const describe = () => {
    const found = catalogue.find(({ name }) => name === setting.value.trim().toLowerCase());
    const usually = found?.usually ? ` The default is ${found.usually}.` : "";
    hint.textContent = found ? `It takes ${found.takes}.${usually}` : usualHint;
    const words = found?.options ?? (found?.type === "bool" ? ["on", "off"] : [found?.usually].filter(Boolean));
    // A list completes the whole field, so each word comes after those that are there.
    const before = values.value.split(",").slice(0, -1).map((word) => word.trim());
    offer("values", words.filter((word) => !before.includes(word)).map((word) => [[...before, word].join(", ")]));
    if (found) values.placeholder = [...new Set([found.usually, ...words])].filter(Boolean).slice(0, 2).join(", ") + (words.length < 2 ? ", …" : "");
  };
  const load = async () => {
    const asked = engine.value;
    const { settings = [], message } = await call(`/api/v1/settings?engine=${asked || "patched"}`).catch((refusal) => refusal);
    if (asked !== engine.value) return;
    catalogue = settings;
    offer("settings", catalogue.map(({ name, takes }) => [name, takes.slice(0, 60)]));
    describe();
    if (message) hint.textContent = `No completion: ${message}.`;
  };
  engine.addEventListener("change", load);
  for (const field of [setting, values]) field.addEventListener("input", describe);
  load();
}
