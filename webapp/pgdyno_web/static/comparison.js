// One condition's configurations: every trial's point, and each gain with its interval.

import { axis, colour, faint } from "./theme.js";

const ROW_HEIGHT = 42;
const AXIS_HEIGHT = 70;
const shortKey = (key) => key.replace(/^(settings|workload|storage)\./, "");

function label(row) {
  const lines = Object.entries(row.choices).map(([key, value]) => (key === "variant" ? `${value}` : `${shortKey(key)}=${value}`));
  return lines.join("\n") || "baseline";
}

function configurationAxis(labels) {
  return { type: "category", labels, offset: true, ticks: { autoSkip: false, callback: (index) => labels[index].split("\n") } };
}

function drawPoints(canvas, rows, labels, title) {
  const data = rows.flatMap((row, index) => row.values.map((x) => ({ x, y: labels[index] })));
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: [{ data, backgroundColor: faint("blue", "99"), pointRadius: 5 }] },
    options: { plugins: { legend: false }, scales: { x: axis(title, { grace: "10%" }), y: configurationAxis(labels) } },
  });
}

function drawGains(canvas, rows, labels) {
  const gains = rows.map((row, index) => ({ x: index ? row.gain_pct : 0, y: labels[index] }));
  const zero = { type: "line", scaleID: "x", value: 0, borderColor: colour("quiet"), borderWidth: 1 };
  new Chart(canvas, {
    type: "bar",
    data: {
      labels,
      datasets: [
        { type: "scatter", label: "gain (%)", data: gains, backgroundColor: colour("blue"), pointRadius: 5 },
        { label: "95% interval (%)", data: rows.map((row) => row.interval_pct), backgroundColor: faint("blue", "66"), barThickness: 6 },
      ],
    },
    options: {
      indexAxis: "y",
      plugins: { legend: false, annotation: { annotations: { zero } } },
      scales: { x: axis("gain over the baseline (%), with its 95% interval", { type: "linear" }), y: configurationAxis(labels) },
    },
  });
}

export function drawComparison(element) {
  const rows = JSON.parse(element.dataset.rows);
  const labels = rows.map(label);
  const lines = Math.max(2, Object.keys(rows[0].choices).length);
  for (const plot of element.children) plot.style.height = `${AXIS_HEIGHT + (rows.length * ROW_HEIGHT * lines) / 2}px`;
  const { title, unit } = element.dataset;
  drawPoints(element.querySelector(".points"), rows, labels, `${title}${unit && ` (${unit})`}, each trial`);
  drawGains(element.querySelector(".gains"), rows, labels);
}
