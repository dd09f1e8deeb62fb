// Charts stacked on one zoomable time axis. The range that is shown is kept in the page's address.

import { addLegend } from "./legend.js";
import { axis, figure, logarithmicAxis, plot } from "./theme.js";

const Y_AXIS_WIDTH = 86; // The same for all, so that their seconds line up.
const X_AXIS_HEIGHT = 42;
const SHORTEST_RANGE = 4;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, ...[1, 2, 7, 14, 28, 91, 364, 3640].map((days) => days * 86400)];
const MOVES = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5], all: [-1e9, 1e9] };

export function clock(seconds) {
  const whole = Math.abs(Math.floor(seconds));
  const parts = [Math.floor(whole / 60) % 60, whole % 60].map((part) => String(part).padStart(2, "0"));
  return `${seconds < 0 ? "-" : ""}${Math.floor(whole / 3600)}:${parts.join(":")}`;
}

function stepTicks(scale, width) {
  const step = STEPS.find((each) => (scale.max - scale.min) / each <= Math.max(2, (scale.chart.width - Y_AXIS_WIDTH) / width)) ?? STEPS.at(-1);
  const first = Math.ceil(scale.min / step);
  scale.ticks = Array.from({ length: Math.floor(scale.max / step) - first + 1 }, (_, index) => ({ value: (first + index) * step || 0 }));
}

function within([from, to], [min, max]) {
  const length = Math.min(max - min, Math.max(SHORTEST_RANGE, to - from));
  const start = Math.max(min, Math.min(max - length, from));
  return [start, start + length];
}

function rangeInAddress(extent) {
  const query = new URLSearchParams(location.search);
  const range = ["from", "to"].map((name) => Number.parseFloat(query.get(name)));
  return range.every(Number.isFinite) ? within(range, extent) : extent;
}

function putInAddress(range, extent) {
  const address = new URL(location);
  const isAll = range[1] - range[0] >= extent[1] - extent[0];
  ["from", "to"].forEach((name, end) => (isAll ? address.searchParams.delete(name) : address.searchParams.set(name, range[end].toFixed(1))));
  history.replaceState(null, "", address);
}

// A panel has a `title`, a `unit` and Chart.js `datasets`, and may have `plugins`.
// `panelsWithin(range)` gives the same panels in more detail, if their data was thinned.
export async function drawOnTimeAxis(plots, panels, { extent, title, format, panelsWithin, decimation = false, tickWidth = 80 }) {
  let range = rangeInAddress(extent);
  const show = (wanted) => {
    range = within(wanted, extent);
    for (const chart of charts) {
      Object.assign(chart.options.scales.x, { min: range[0], max: range[1] });
      chart.update("none");
    }
  };
  const refine = async () => {
    const asked = range;
    const finer = await panelsWithin?.(asked);
    if (!finer || asked !== range || !charts[0].canvas) return;
    charts.forEach((chart, index) => chart.data.datasets.forEach((dataset, position) => (dataset.data = finer[index].datasets[position].data)));
    show(range);
  };
  const follow = ({ chart }) => show([chart.scales.x.min, chart.scales.x.max]);
  const settle = () => {
    putInAddress(range, extent);
    const problem = plots.parentElement.querySelector(".problem");
    problem.textContent = "";
    refine().catch(({ message }) => (problem.textContent = `The chart is zoomed without its detail. ${message}`));
  };
  const zoom = {
    limits: { x: { min: extent[0], max: extent[1], minRange: SHORTEST_RANGE } },
    pan: { enabled: true, mode: "x", modifierKey: "shift", onPan: follow, onPanComplete: settle },
    zoom: { mode: "x", drag: { enabled: true, threshold: 5 }, wheel: { enabled: true, modifierKey: "ctrl" }, pinch: { enabled: true }, onZoom: follow, onZoomComplete: settle },
  };
  const charts = panels.map(({ title: name, unit, datasets, isLogarithmic, isStacked = false, hasLegend = false, legend = datasets, height, plugins, top = 4 }, index) => {
    const isLast = index === panels.length - 1;
    const text = [name, `(${unit}${isLogarithmic ? ", log" : ""})`];
    const y = isLogarithmic ? logarithmicAxis(text, 6) : axis(text, { beginAtZero: true, stacked: isStacked, ticks: { maxTicksLimit: 5, callback: figure } });
    const ticks = { display: isLast, callback: (value) => format(value), maxRotation: 0, autoSkip: false };
    const x = axis(isLast && title, { min: range[0], max: range[1], afterBuildTicks: (scale) => stepTicks(scale, tickWidth), ticks, grid: { drawTicks: isLast } });
    const callbacks = { title: ([{ raw }]) => format(raw.x, true), label: ({ dataset, raw }) => `${dataset.label}: ${figure(raw.y)} ${unit}` };
    if (hasLegend) addLegend(plots, legend);
    return plot(plots, `${name} over time`, height + (isLast ? X_AXIS_HEIGHT : 0), {
      type: "line",
      data: { datasets: datasets.map((dataset) => ({ borderWidth: 1.4, pointRadius: 0, borderJoinStyle: "bevel", ...dataset })) },
      plugins,
      options: {
        parsing: false,
        layout: { autoPadding: false, padding: { top, right: tickWidth / 3 } },
        interaction: { mode: "nearest", axis: "x", intersect: false },
        plugins: { legend: false, tooltip: { callbacks }, zoom, decimation },
        scales: {
          x: { ...x, afterFit: (scale) => Object.assign(scale, { paddingLeft: 0, paddingRight: 0 }) },
          y: { ...y, afterFit: (scale) => (scale.width = Y_AXIS_WIDTH) },
        },
      },
    });
  });
  plots.classList.add("timed");
  plots.onpointermove = ({ clientX }) => plots.style.setProperty("--pointer", `${Math.max(Y_AXIS_WIDTH, clientX - plots.getBoundingClientRect().x)}px`);
  for (const button of plots.parentElement.querySelectorAll("[data-zoom]")) {
    button.onclick = () => {
      show(range.map((end, side) => end + MOVES[button.dataset.zoom][side] * (range[1] - range[0])));
      settle();
    };
  }
  if (range !== extent) await refine();
}
