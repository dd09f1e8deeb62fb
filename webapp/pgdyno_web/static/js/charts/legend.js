// Legends. One entry hides its series in all of a figure's charts, and the page's address keeps that.

import { element } from "../page.js";

function toggle(figure, label, isShown) {
  for (const chart of [...figure.querySelectorAll("canvas")].map((canvas) => Chart.getChart(canvas))) {
    chart.data.datasets.forEach((dataset, index) => dataset.label === label && chart.setDatasetVisibility(index, isShown));
    chart.update("none");
  }
  for (const entry of figure.querySelectorAll(".legend button")) if (entry.textContent === label) entry.ariaPressed = isShown;
}

const HIDDEN = "hide";
const markOf = (plots, label) => `${plots.parentElement.id}:${label}`;

function choose(plots, label, isShown) {
  const [address, mark] = [new URL(location), markOf(plots, label)];
  address.searchParams.delete(HIDDEN, mark);
  if (!isShown) address.searchParams.append(HIDDEN, mark);
  history.replaceState(null, "", address);
  toggle(plots, label, isShown);
}

// For Chart.js's own legend, which can show the shapes of points.
export const onLegendClick = (_, { text, hidden }, { chart }) => choose(chart.canvas.closest(".plots"), text, hidden);

// Once a figure is drawn, hides what the page's address says.
export function hideAsAddressed(plots) {
  const own = markOf(plots, "");
  for (const mark of new URLSearchParams(location.search).getAll(HIDDEN)) if (mark.startsWith(own)) toggle(plots, mark.slice(own.length), false);
}

// In the page, where it can wrap, above the chart that is added next. One that `isKey` only explains a colour.
export function addLegend(plots, datasets) {
  const legend = plots.appendChild(element("div", "", { className: "legend" }));
  for (const { label, backgroundColor, borderDash, isKey } of datasets) {
    const entry = legend.appendChild(isKey ? element("span") : element("button", "", { type: "button", ariaPressed: "true" }));
    const swatch = element("span", "", { className: borderDash?.length ? "swatch dashed" : "swatch" });
    swatch.style.backgroundColor = backgroundColor;
    entry.append(swatch, element("span", label));
    if (!isKey) entry.onclick = () => choose(plots, label, entry.ariaPressed !== "true");
  }
}
