// Throughput and latency against the number of clients, or latency against the rates that a search tried.

import { describe, shortKey } from "../page.js";
import { METRICS, POINT_STYLES, axis, faint, isWide, lineAt, measure, plot, series } from "./theme.js";

const HEIGHT = 300;
const LEGEND_ROW_HEIGHT = 18;

function datasetsOf({ choices, points }, index, metric, shown, isSearch) {
  const trials = points.filter((point) => point[metric] !== null).map((point) => ({ x: point.load, y: shown.of(point[metric]) }));
  const means = [...Map.groupBy(trials, ({ x }) => x)].map(([x, own]) => ({ x, y: own.reduce((sum, { y }) => sum + y, 0) / own.length }));
  const common = { label: describe(choices), pointStyle: POINT_STYLES[index], clip: false };
  // No two runs of a search have the same rate, so there are no means to join.
  if (isSearch) return [{ ...common, data: trials, borderColor: series(index), backgroundColor: faint(series(index), 0.6), pointRadius: 4 }];
  return [
    { ...common, data: means.sort((a, b) => a.x - b.x), showLine: true, borderColor: series(index), backgroundColor: series(index), borderWidth: 2, pointRadius: 4 },
    { ...common, data: trials, borderColor: faint(series(index), 0.4), backgroundColor: faint(series(index), 0.4), pointRadius: 2.5 },
  ];
}

export function draw(plots, { factor, metrics, lines, limits }) {
  const points = lines.flatMap((line) => line.points);
  const loads = [...new Set(points.map((point) => point.load))].sort((a, b) => a - b);
  const x = limits ? axis("rate (tps)", { beginAtZero: true }) : axis(factor.endsWith("rate") ? "rate (tps)" : shortKey(factor), {
    type: loads.at(-1) / loads[0] >= 16 ? "logarithmic" : "linear",
    min: loads[0],
    max: loads.at(-1),
    afterBuildTicks: (scale) => (scale.ticks = loads.map((value) => ({ value }))),
    ticks: { callback: (value) => value.toLocaleString("en") },
  });
  plots.className = isWide(plots) && metrics.length > 1 ? "plots paired" : "plots";
  for (const metric of metrics) {
    const values = [...points.map((point) => point[metric]), limits?.[metric] ?? null].filter((value) => value !== null);
    const shown = measure(metric, values, { beginAtZero: true });
    const label = { display: true, content: "limit", position: "start" };
    const annotation = { annotations: limits ? [lineAt("y", limits[metric], { borderDash: [6, 4], label })] : [] };
    const legend = { display: lines.length > 1, align: "start", labels: { usePointStyle: true, filter: (item) => limits || item.datasetIndex % 2 === 0 } };
    const tooltip = { callbacks: { label: ({ dataset, raw }) => `${dataset.showLine ? "mean" : "trial"} ${dataset.label}: ${shown.words(raw.y)}` } };
    plot(plots, `${METRICS[metric].title} against ${shortKey(factor)}`, HEIGHT + lines.length * LEGEND_ROW_HEIGHT, {
      type: "scatter",
      data: { datasets: lines.flatMap((line, index) => datasetsOf(line, index, metric, shown, Boolean(limits))) },
      options: { layout: { padding: { right: 8 } }, plugins: { legend, tooltip, annotation }, scales: { x, y: shown.axis } },
    });
  }
  return () => lines.flatMap(({ choices, points: own }) => own.map(({ load, ...point }) => ({ ...choices, [factor]: load, ...point })));
}
