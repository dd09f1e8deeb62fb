// Keeps the list current while anything on it runs.

import { pause, refresh } from "./page.js";

const EVERY_S = 5;

export async function start() {
  while (document.querySelector("#list[data-refresh=yes]")) {
    await pause(EVERY_S);
    await refresh("#list").catch(() => {}); // The server may be restarting.
  }
}
