// Latency by percentile. Each step across adds a nine, and each curve ends at its worst response.

import { addLegend } from "./legend.js";
import { POINT_STYLES, axis, figure, isWide, logarithmicAxis, plot, series } from "./theme.js";

const HEIGHT = 320;
const STEP_TO_WORST = 0.15;

const nines = (percentile) => -Math.log10(1 - percentile / 100);
const percentAt = (x) => `${(100 - 100 / 10 ** x).toFixed(Math.max(0, Math.round(x) - 2))}%`;

function dataset({ label, percentiles }, index) {
  const worstAt = nines(percentiles.at(-2)?.percentile ?? 0) + STEP_TO_WORST;
  const data = percentiles.map(({ percentile, latency_ms }) => ({ x: percentile < 100 ? nines(percentile) : worstAt, y: latency_ms, percentile }));
  const pointRadius = data.map(({ percentile }) => (percentile < 100 ? 0 : 4.5));
  return { label, data, pointRadius, pointStyle: POINT_STYLES[index], showLine: true, borderWidth: 2, borderColor: series(index), backgroundColor: series(index), clip: false };
}

export function draw(plots, { trials }) {
  const datasets = trials.map(dataset).filter(({ data }) => data.length);
  const max = Math.max(...datasets.map(({ data }) => data.at(-1).x)) + 0.1;
  const marks = [...(isWide(plots) ? [0] : []), nines(50), ...Array.from({ length: Math.floor(max) }, (_, index) => index + 1)];
  const x = axis("percentile; the mark is the worst response", { min: 0, max, afterBuildTicks: (scale) => (scale.ticks = marks.map((value) => ({ value }))), ticks: { callback: percentAt } });
  const place = ({ percentile, x: at }) => (percentile < 100 ? `${percentile.toFixed(Math.max(0, Math.ceil(at) - 1))}%` : "the worst");
  const callbacks = { title: ([{ raw }]) => place(raw), label: ({ dataset: { label }, raw }) => `${label}: ${figure(raw.y)} ms` };
  if (trials.length > 1) addLegend(plots, datasets);
  const missing = trials.filter(({ percentiles }) => !percentiles.length).map(({ label }) => label);
  if (missing.length) addLegend(plots, [{ label: `Without percentiles: ${missing.join("; ")}`, isKey: true, backgroundColor: "transparent" }]);
  plot(plots, "Latency by percentile", HEIGHT, {
    type: "scatter",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      plugins: { legend: false, tooltip: { callbacks } },
      scales: { x, y: logarithmicAxis("latency (ms, log scale)", 10) },
    },
  });
  return () => trials.flatMap(({ id, label, percentiles }) => percentiles.map((point) => ({ trial: id, label, ...point })));
}
