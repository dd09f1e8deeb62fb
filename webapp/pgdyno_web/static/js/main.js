// Starts what the page has a use for.

import { startSession } from "./session.js";

const PARTS = {
  "[data-chart]": () => import("./charts/figure.js"),
  "#experiment": () => import("./experiment.js"),
  "#list[data-refresh=yes]": () => import("./list.js"),
  "[data-copy], #live": () => import("./copying.js"),
  "#production": () => import("./production.js"),
  "#launch": () => import("./launch.js"),
  "#upload": () => import("./upload.js"),
};

startSession();
for (const [selector, load] of Object.entries(PARTS)) {
  const element = document.querySelector(selector);
  if (element) load().then((part) => part.start(element));
}
