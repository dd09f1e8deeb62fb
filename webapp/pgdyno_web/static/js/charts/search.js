// A tuner's search: each trial's result, and the best so far.

import { axis, colour, lineAt, measure, plot, series } from "./theme.js";

const HEIGHT = 280;

export function draw(plots, { metric, trials }) {
  const measured = trials.filter(({ value }) => value !== null);
  const shown = measure(metric, measured.map(({ value }) => value), { grace: "5%" });
  const points = (rows, key) => rows.map((trial) => ({ x: trial.number, y: shown.of(trial[key]), trial }));
  const style = (index) => ({ backgroundColor: series(index), borderColor: series(index), pointRadius: 4.5, clip: false });
  const datasets = [
    { label: "trial", data: points(measured.filter(({ reasons }) => !reasons.length), "value"), ...style(0) },
    { label: "could not win", data: points(measured.filter(({ reasons }) => reasons.length), "value"), ...style(1), pointStyle: "crossRot", borderWidth: 2 },
    { label: "best so far", data: points(trials.filter(({ best }) => best !== null), "best"), ...style(2), showLine: true, stepped: "before", pointStyle: "line", pointRadius: 0, pointHitRadius: 0, borderWidth: 2 },
  ].filter(({ data }) => data.length);
  const details = ({ settings, reasons }) => [...Object.entries(settings).map((pair) => pair.join(" = ")), ...reasons];
  const tooltip = {
    filter: ({ dataset }) => !dataset.showLine,
    callbacks: { label: ({ raw }) => `step ${raw.x}: ${shown.words(raw.y)}`, afterLabel: ({ raw }) => details(raw.trial) },
  };
  const label = { display: true, content: "baseline", position: "end", padding: 2, color: colour("quiet"), backgroundColor: colour("card"), font: { weight: 400 } };
  const annotations = trials[0].value === null ? [] : [lineAt("y", shown.of(trials[0].value), { borderDash: [4, 4], label })];
  plot(plots, "The tuner's search", HEIGHT, {
    type: "scatter",
    data: { datasets },
    options: {
      plugins: { legend: { labels: { usePointStyle: true } }, tooltip, annotation: { annotations } },
      scales: { x: axis("step of the search", { min: 1, max: Math.max(2, trials.at(-1).number), offset: true, ticks: { precision: 0 } }), y: shown.axis },
    },
  });
  return () => trials.map(({ id, number, state, value, best, settings, reasons }) => (
    { step: number, trial: id, state, [metric]: value, best, ...settings, reasons: reasons.join("; ") }
  ));
}
