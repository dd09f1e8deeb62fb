// Draws each <figure data-chart>. It names a module here, whose `draw(plots, spec)`
// returns a function that gives the data as rows.

import { element, pause } from "../page.js";
import { hideAsAddressed } from "./legend.js";
import { savePicture, saveTable } from "./saving.js";
import { applyTheme, isWide } from "./theme.js";

const AFTER_RESIZING_S = 0.3;
let drawing = Promise.resolve();
let wasWide;

async function attempt(figure, saving) {
  const problem = figure.querySelector(".problem");
  problem.textContent = "";
  try {
    await saving();
  } catch ({ message }) {
    problem.textContent = `Nothing was saved. ${message}`;
  }
}

async function drawFigure(figure) {
  const plots = figure.querySelector(".plots");
  try {
    const { draw } = await import(`./${figure.dataset.chart}.js`);
    const rows = await draw(plots, JSON.parse(figure.dataset.spec));
    figure.querySelector("[data-save=csv]").onclick = () => attempt(figure, async () => saveTable(figure, await rows()));
    figure.querySelector("[data-save=png]").onclick = () => attempt(figure, () => savePicture(figure));
    hideAsAddressed(plots);
    figure.dataset.drawn = Math.round(performance.now());
  } catch (problem) {
    plots.append(element("p", `This chart could not be drawn: ${problem.message}`, { className: "problem" }));
    for (const button of figure.querySelectorAll("[data-save]")) button.hidden = true;
    console.error(problem);
  }
}

async function drawAll() {
  const areas = [...document.querySelectorAll(".plots")];
  // The page keeps its height meanwhile, or the reader would lose their place.
  document.body.style.minHeight = `${document.body.offsetHeight}px`;
  const { scrollY } = window;
  const isRedrawing = Object.keys(Chart.instances).length > 0;
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  for (const plots of areas) plots.replaceChildren();
  wasWide = areas.map(isWide)[0];
  applyTheme();
  for (const figure of document.querySelectorAll("[data-chart]")) await drawFigure(figure);
  document.body.style.minHeight = "";
  // Charts push down whatever the address points to.
  if (isRedrawing) scrollTo(0, scrollY);
  else document.querySelector(":target")?.scrollIntoView();
}

export const start = () => (drawing = drawing.then(drawAll));

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", start);
addEventListener("resize", async () => {
  await pause(AFTER_RESIZING_S);
  const plots = document.querySelector(".plots");
  if (plots && isWide(plots) !== wasWide) start();
});
