// The buttons that copy an export.

import { pause } from "./page.js";

async function copy(button) {
  // The clipboard's own interface is not there over plain HTTP.
  getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  await pause(2);
  button.textContent = "Copy";
}

export const start = () => document.addEventListener("click", ({ target }) => target.dataset.copy && copy(target));
