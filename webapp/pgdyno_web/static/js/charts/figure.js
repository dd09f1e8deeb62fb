// Draws each <figure data-chart>. A kind's `draw(plots, spec)` returns a function that gives its data as rows.

import { element } from "../page.js";
import { savePicture, saveTable } from "./saving.js";
import { applyTheme, isWide } from "./theme.js";

const KINDS = {
  effects: () => import("./effects.js"),
  heat: () => import("./heat.js"),
  history: () => import("./history.js"),
  load: () => import("./load.js"),
  percentiles: () => import("./percentiles.js"),
  search: () => import("./search.js"),
  timeline: () => import("./timeline.js"),
};
let drawing = Promise.resolve();
let wasWide;

async function drawFigure(figure) {
  const plots = figure.querySelector(".plots");
  try {
    const { draw } = await KINDS[figure.dataset.chart]();
    const rows = await draw(plots, JSON.parse(figure.dataset.spec));
    figure.querySelector("[data-save=csv]").onclick = () => saveTable(figure, rows());
    figure.querySelector("[data-save=png]").onclick = () => savePicture(figure);
    figure.dataset.drawn = Math.round(performance.now());
  } catch (problem) {
    plots.append(element("p", `This chart could not be drawn: ${problem.message}`, { className: "problem" }));
    throw problem;
  }
}

async function drawAll() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  for (const plots of document.querySelectorAll(".plots")) {
    plots.replaceChildren();
    wasWide = isWide(document.querySelector(".plots"));
  }
  applyTheme();
  await Promise.all([...document.querySelectorAll("[data-chart]")].map(drawFigure));
}

export const start = () => (drawing = drawing.then(drawAll, drawAll));

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", start);
addEventListener("resize", () => {
  const plots = document.querySelector(".plots");
  if (plots && isWide(plots) !== wasWide) start();
});
