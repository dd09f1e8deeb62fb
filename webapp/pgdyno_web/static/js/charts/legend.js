// A legend in the page, where it can wrap. One entry hides its series in all of a figure's charts.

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

function putInAddress(mark, isShown) {
  const address = new URL(location);
  address.searchParams.delete(HIDDEN, mark);
  if (!isShown) address.searchParams.append(HIDDEN, mark);
  history.replaceState(null, "", address);
}

// Once a figure is drawn, hides what the page's address says.
export function hideAsAddressed(plots) {
  const hidden = new URLSearchParams(location.search).getAll(HIDDEN);
  for (const { textContent: label } of plots.querySelectorAll(".legend button")) if (hidden.includes(markOf(plots, label))) toggle(plots, label, false);
}

// It goes above the chart that is added next. One that `isKey` only explains a colour.
export function addLegend(plots, datasets) {
  const legend = plots.appendChild(element("div", "", { className: "legend" }));
  for (const { label, backgroundColor, borderDash, isKey } of datasets) {
    const entry = legend.appendChild(isKey ? element("span") : element("button", "", { type: "button", ariaPressed: "true" }));
    const swatch = element("span", "", { className: borderDash?.length ? "swatch dashed" : "swatch" });
    swatch.style.backgroundColor = backgroundColor;
    entry.append(swatch, element("span", label));
    if (isKey) continue;
    entry.onclick = () => {
      putInAddress(markOf(plots, label), entry.ariaPressed !== "true");
      toggle(plots, label, entry.ariaPressed !== "true");
    };
  }
}
