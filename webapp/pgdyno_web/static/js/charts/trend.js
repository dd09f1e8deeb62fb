// The experiments of one name in their order, with the levels between steps.

import { axis, measure, plot, series } from "./theme.js";

const HEIGHT = 320;
const MOST_LINES = 8;

export function draw(plots, { metric, lines, points }) {
  const shown = measure(metric, points.map(({ value }) => value), { grace: "5%" });
  const ids = [...new Set(points.map(({ experiment }) => experiment))].sort((a, b) => a - b);
  const days = new Map(points.map(({ experiment, created }) => [experiment, new Date(created * 1000).toLocaleDateString("sv")]));
  const at = (point, key) => ({ x: ids.indexOf(point.experiment), y: shown.of(point[key]), point });
  const datasets = lines.slice(0, MOST_LINES).flatMap(({ label }, index) => {
    const [own, style] = [points.filter(({ line }) => line === index), { label: label || "result", borderColor: series(index), backgroundColor: series(index) }];
    return [
      { data: own.map((point) => at(point, "value")), pointStyle: own.map(({ wild }) => (wild ? "crossRot" : "circle")), pointRadius: 3.5, ...style },
      { data: own.filter(({ level }) => level !== null).map((point) => at(point, "level")), showLine: true, stepped: "middle", pointRadius: 0, pointHitRadius: 0, borderWidth: 1.5, ...style },
    ];
  });
  const ticks = { precision: 0, maxRotation: 0, callback: (place) => (place in ids ? [`#${ids[place]}`, days.get(ids[place])] : "") };
  plot(plots, "Results over time", HEIGHT, {
    type: "scatter",
    data: { datasets },
    options: {
      onClick: (_, [hit]) => hit && location.assign(`/experiments/${hit.element.$context.raw.point.experiment}`),
      plugins: {
        legend: { display: lines.length > 1, labels: { filter: ({ datasetIndex }) => datasetIndex % 2 === 0 } },
        tooltip: { filter: ({ dataset }) => !dataset.showLine, callbacks: { label: ({ raw }) => `experiment ${raw.point.experiment}: ${shown.words(raw.y)}` } },
      },
      scales: { x: axis("experiment", { min: 0, max: Math.max(1, ids.length - 1), offset: true, ticks }), y: shown.axis },
    },
  });
  return () => points.map(({ line, created, ...point }) => ({ ...point, day: days.get(point.experiment), configuration: lines[line].label }));
}
