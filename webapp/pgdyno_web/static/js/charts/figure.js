// Draws each <figure data-chart>. It names a module here, whose `draw(plots, spec)`
// returns a function that gives the data as rows.

import { element } from "../page.js";
import { savePicture, saveTable } from "./saving.js";
import { applyTheme, isWide } from "./theme.js";

let drawing = Promise.resolve();
let wasWide;

async function drawFigure(figure) {
  const plots = figure.querySelector(".plots");
  try {
    const { draw } = await import(`./${figure.dataset.chart}.js`);
    const rows = await draw(plots, JSON.parse(figure.dataset.spec));
    figure.querySelector("[data-save=csv]").onclick = async () => saveTable(figure, await rows());
    figure.querySelector("[data-save=png]").onclick = () => savePicture(figure);
    figure.dataset.drawn = Math.round(performance.now());
  } catch (problem) {
    plots.append(element("p", `This chart could not be drawn: ${problem.message}`, { className: "problem" }));
    console.error(problem);
  }
}

async function drawAll() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  const areas = [...document.querySelectorAll(".plots")];
  for (const plots of areas) plots.replaceChildren();
  wasWide = areas.map(isWide)[0];
  applyTheme();
  for (const figure of document.querySelectorAll("[data-chart]")) await drawFigure(figure);
}

export const start = () => (drawing = drawing.then(drawAll));

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", start);
addEventListener("resize", () => {
  const plots = document.querySelector(".plots");
  if (plots && isWide(plots) !== wasWide) start();
});
