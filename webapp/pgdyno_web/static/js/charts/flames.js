// The flame graph of a difference, hanging from its root. Each frame is a floating bar.

import { call } from "../api.js";
import { colour, faint, figure, plot } from "./theme.js";

const ROW = 16;
const LETTER = 6.2;

const names = {
  id: "names",
  afterDatasetsDraw({ ctx, chartArea, data, scales: { x, y } }) {
    Object.assign(ctx, { fillStyle: colour("text"), font: "11px sans-serif", textBaseline: "middle", textAlign: "left" });
    for (const bar of data.datasets[0].data) {
      const [left, right] = [Math.max(chartArea.left, x.getPixelForValue(bar.x[0])), Math.min(chartArea.right, x.getPixelForValue(bar.x[1]))];
      const room = Math.floor((right - left - 6) / LETTER);
      if (room >= 3) ctx.fillText(bar.frame.name.slice(0, room), left + 3, y.getPixelForValue(Number(bar.y)));
    }
  },
};

export async function draw(plots, { source }) {
  const { frames } = await call(source);
  if (!frames.length) throw new Error("its trials' bundles are no longer there.");
  const depths = Array.from({ length: Math.max(...frames.map(({ depth }) => depth)) + 1 }, (_, depth) => String(depth));
  const data = frames.map((frame) => ({ x: [frame.start, frame.start + frame.ms[0] + frame.ms[1]], y: String(frame.depth), frame }));
  const tone = ({ ms: [before, after] }) => faint(colour(after > before ? "red" : "blue"), 0.08 + (0.6 * Math.abs(after - before)) / (after + before));
  const zoom = (_, [hit], chart) => {
    if (!hit) return;
    [chart.options.scales.x.min, chart.options.scales.x.max] = data[hit.index].x;
    chart.update("none");
  };
  const callbacks = { title: ([{ raw }]) => raw.frame.name, label: ({ raw: { frame } }) => `${figure(frame.ms[1])} ms a transaction, against ${figure(frame.ms[0])}` };
  plot(plots, "The flame graph of the difference", ROW * depths.length + 4, {
    type: "bar",
    data: { labels: depths, datasets: [{ data, backgroundColor: frames.map(tone), borderColor: colour("card"), borderWidth: 0.5, borderSkipped: false, barPercentage: 1, categoryPercentage: 1, grouped: false }] },
    options: { indexAxis: "y", onClick: zoom, plugins: { legend: { display: false }, tooltip: { callbacks } }, scales: { x: { display: false, min: 0, max: data[0].x[1] }, y: { display: false } } },
    plugins: [names],
  });
  return () => frames.map(({ name, depth, ms }) => ({ function: name, depth, baseline_ms: ms[0], ms: ms[1] }));
}
