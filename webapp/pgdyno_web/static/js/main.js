// Starts what the page has a use for.

import { startDrafts } from "./drafts.js";
import { startSession } from "./session.js";

const PARTS = {
  "[data-chart]": () => import("./charts/figure.js"),
  "#experiment": () => import("./experiment.js"),
  "#list[data-refresh=yes]": () => import("./list.js"),
  "[data-copy], #live": () => import("./copying.js"),
  "#production": () => import("./production.js"),
  "#capture": () => import("./capture.js"),
  "#housekeeping, #prune": () => import("./housekeeping.js"),
  "#people": () => import("./people.js"),
  "[data-key]": () => import("./faults.js"),
  "#probe": () => import("./probe.js"),
  "#ask": () => import("./ask.js"),
  "#launch": () => import("./launch.js"),
  "#upload": () => import("./upload.js"),
};

startSession();
startDrafts();
for (const [selector, load] of Object.entries(PARTS)) {
  const element = document.querySelector(selector);
  if (element) load().then((part) => part.start(element));
}
