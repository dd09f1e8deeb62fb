// A legend in the page, where it can wrap. One entry hides its series in all of a figure's charts.

import { element } from "../page.js";

function toggle(figure, label, isShown) {
  for (const chart of [...figure.querySelectorAll("canvas")].map((canvas) => Chart.getChart(canvas))) {
    chart.data.datasets.forEach((dataset, index) => dataset.label === label && chart.setDatasetVisibility(index, isShown));
    chart.update("none");
  }
  for (const entry of figure.querySelectorAll(".legend button")) if (entry.textContent === label) entry.ariaPressed = isShown;
}

// It goes above the chart that is added next. One that `isKey` only explains a colour.
export function addLegend(plots, datasets) {
  const legend = plots.appendChild(element("div", "", { className: "legend" }));
  for (const { label, backgroundColor, borderDash, isKey } of datasets) {
    const entry = legend.appendChild(isKey ? element("span") : element("button", "", { type: "button", ariaPressed: "true" }));
    const swatch = element("span", "", { className: borderDash?.length ? "swatch dashed" : "swatch" });
    swatch.style.backgroundColor = backgroundColor;
    entry.append(swatch, element("span", label));
    if (!isKey) entry.onclick = () => toggle(plots, label, entry.ariaPressed !== "true");
  }
}
