// Makes and removes people's tokens, and downloads a backup.

import { token } from "./api.js";
import { element, inFormsWords, whileBusy } from "./page.js";
import { change } from "./session.js";

const TOKENS = "/api/v1/tokens";

async function download() {
  const response = await fetch("/api/v1/backup", { headers: { Authorization: `Bearer ${token.get()}` } });
  if (!response.ok) throw new Error((await response.json()).error);
  element("a", "", { href: URL.createObjectURL(await response.blob()), download: "pgdyno-backup.tar.gz" }).click();
}

export function start(section) {
  const form = section.querySelector("form");
  const say = (text) => (section.querySelector(".problem").textContent = text);
  const attempt = (work) =>
    whileBusy(section.querySelectorAll("button"), async () => {
      say("");
      try {
        await work();
        section.querySelector("ul").replaceChildren(...(await change(TOKENS, undefined, "GET")).tokens.map(row));
      } catch (refusal) {
        say(inFormsWords(form, refusal.message));
      }
    });
  const row = ({ name, role }) => {
    const made = element("li", "", { className: "row heading" });
    const remove = () => confirm(`Remove the token of ${name}? It stops working at once.`) && attempt(() => change(`${TOKENS}/${encodeURIComponent(name)}`, undefined, "DELETE"));
    made.append(element("span", `${name}, ${role}`), element("button", "Remove", { type: "button", ariaLabel: `Remove ${name}`, onclick: remove }));
    return made;
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(async () => {
      const made = await change(TOKENS, Object.fromEntries(new FormData(form)));
      section.querySelector("[role=status]").replaceChildren(element("p", `This is the token of ${made.name}. It is never shown again.`), element("pre", made.token));
      form.reset();
    });
  });
  section.querySelector("[data-backup]").onclick = () => attempt(download);
  attempt(() => {});
}
