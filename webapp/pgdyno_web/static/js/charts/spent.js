// Where one transaction's time went, as a bar for each configuration.

import { axis, colour, figure, plot, series } from "./theme.js";

const MOST_NAMED = 7;
const ELSEWHERE = "elsewhere";

export function draw(plots, { configurations }) {
  const side = (time, index) => Object.fromEntries(Object.entries(time).map(([wait, ms]) => [wait, ms[index]]));
  const bars = [{ label: "baseline", time: side(configurations[0].time, 0) }, ...configurations.map(({ label, time }) => ({ label, time: side(time, 1) }))];
  const most = (wait) => Math.max(...bars.map(({ time }) => time[wait] ?? 0));
  const waits = [...new Set(bars.flatMap(({ time }) => Object.keys(time)))].filter((wait) => wait !== ELSEWHERE).sort((a, b) => most(b) - most(a));
  const part = (label, names, backgroundColor) => ({ label, backgroundColor, data: bars.map(({ time }) => names.reduce((sum, wait) => sum + (time[wait] ?? 0), 0)) });
  const datasets = [
    ...waits.slice(0, MOST_NAMED).map((wait, index) => part(wait, [wait], series(index))),
    part("other waits", waits.slice(MOST_NAMED), series(MOST_NAMED)),
    part(ELSEWHERE, [ELSEWHERE], colour("line")),
  ].filter(({ data }) => data.some(Boolean));
  plot(plots, "Where a transaction's time went", 130 + 36 * bars.length, {
    type: "bar",
    data: { labels: bars.map(({ label }) => label.slice(0, 40)), datasets },
    options: {
      indexAxis: "y",
      plugins: { tooltip: { callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${figure(raw)} ms` } } },
      scales: { x: axis("ms for one transaction", { stacked: true }), y: { stacked: true, grid: { display: false } } },
    },
  });
  return () => bars.flatMap(({ label, time }) => Object.entries(time).map(([wait, ms]) => ({ configuration: label, wait, ms })));
}
