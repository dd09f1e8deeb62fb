// One trial second by second, with its checkpoints shaded.

import { axis, colour, faint } from "./theme.js";

const Y_AXIS_WIDTH = 70; // The same for both charts, so that their seconds line up.

function shading(checkpoints, end) {
  const box = (xMin, xMax, backgroundColor) => ({ type: "box", xMin, xMax, backgroundColor, borderWidth: 0, drawTime: "beforeDatasetsDraw", adjustScaleRange: false });
  return checkpoints.flatMap(({ start, write_s, sync_s }) => {
    if (write_s === null) return [box(start, end, faint("quiet", "26"))];
    return [box(start, start + write_s, faint("quiet", "26")), box(start + write_s, start + write_s + sync_s, faint("red", "80"))];
  });
}

function draw(canvas, trial, lines, yAxis) {
  const seconds = trial.series.second ?? [];
  const [min, max] = [seconds[0], seconds.at(-1) + 1];
  const datasets = lines.map(([name, label, colourName]) => ({
    label,
    data: seconds.map((second, index) => ({ x: second + 0.5, y: trial.series[name]?.[index] ?? null })),
    borderColor: colour(colourName),
    backgroundColor: colour(colourName),
    borderWidth: 1.5,
    pointRadius: seconds.length > 100 ? 0 : 2,
  }));
  new Chart(canvas, {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { display: lines.length > 1 }, annotation: { annotations: shading(trial.checkpoints, max) } },
      scales: { x: axis("time (s)", { type: "linear", min, max }), y: { ...yAxis, afterFit: (scale) => (scale.width = Y_AXIS_WIDTH) } },
    },
  });
}

export async function drawTimeline(element) {
  const trial = await (await fetch(element.dataset.source)).json();
  draw(element.querySelector(".throughput"), trial, [["tps", "throughput", "blue"]], axis("throughput (tps)", { beginAtZero: true }));
  const latencies = [["mean_ms", "mean", "blue"], ["max_ms", "worst", "red"]];
  draw(element.querySelector(".latency"), trial, latencies, axis("latency (ms)", { type: "logarithmic" }));
}
