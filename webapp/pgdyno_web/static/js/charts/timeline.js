// Trials second by second. One alone has its checkpoints shaded; several have theirs as strips along the top.

import { call } from "../api.js";
import { MB, METRICS, colour, faint, series } from "./theme.js";
import { clock, drawOnTimeAxis } from "./time-axis.js";

const STRIP_HEIGHT = 7;
const LONGEST_IN_SECONDS = 900;
const DASHES = [[], [], [], [5, 3], [5, 3], [5, 3], [2, 2], [2, 2]];

// When trials are overlaid, a panel shows only its first column.
function panelsFor(names) {
  const devices = names.flatMap((name) => name.match(/^(\w+)_device_write_bytes_per_s$/)?.[1] ?? []).slice(0, 4);
  const device = (way) => devices.map((role) => [`${role}_device_${way}_bytes_per_s`, `${role === "wal" ? "WAL" : role} ${way}s`]);
  const titled = (name) => [name, METRICS[name].title];
  return [
    { title: METRICS.tps.title, unit: METRICS.tps.unit, height: 150, columns: [titled("tps")] },
    { title: "latency", overlaidAs: METRICS.max_ms.title, unit: METRICS.max_ms.unit, height: 200, isLogarithmic: true, columns: [titled("max_ms"), titled("mean_ms")] },
    { title: "WAL", unit: "MB/s", divisor: MB, height: 100, columns: [["wal_bytes_per_s", "WAL generated"]] },
    { title: "memory", overlaidAs: "dirty memory", unit: "MB", divisor: MB, height: 125, columns: [["dirty_bytes", "dirty"], ["writeback_bytes", "being written back"]] },
    { title: "device I/O", overlaidAs: "device writes", unit: "MB/s", divisor: MB, height: 125, columns: [...device("write"), ...device("read")] },
    { title: "CPU", overlaidAs: "CPU busy", unit: "%", height: 115, columns: [["cpu_busy_pct", "busy"], ["cpu_iowait_pct", "waiting for I/O"], ["cpu_steal_pct", "stolen"]] },
  ];
}

function phasesOf({ checkpoints }, end) {
  return checkpoints.flatMap(({ start, write_s = null, sync_s }) => (
    write_s === null ? { from: start, to: end } : [{ from: start, to: start + write_s }, { from: start + write_s, to: start + write_s + sync_s, isSync: true }]
  ));
}

// The annotation plugin takes seconds over a long trial's thousands of phases.
function shading(bands, place) {
  return {
    id: "shading",
    beforeDatasetsDraw({ ctx, chartArea, scales: { x } }) {
      for (const band of bands.filter(({ from, to }) => to >= x.min && from <= x.max)) {
        const [left, right] = [Math.max(band.from, x.min), Math.min(band.to, x.max)].map((value) => x.getPixelForValue(value));
        const [top, height] = place(chartArea, band);
        const least = bands.length > 100 ? 0.25 : 1; // A short sync must show, but hundreds must not paint the chart.
        ctx.fillStyle = band.fill;
        ctx.fillRect(left, top, Math.max(least, right - left), height);
      }
    },
  };
}

const line = (trial, name, label, index, divisor, more = {}) => ({
  xs: trial.xs, ys: trial.series[name], divisor,
  style: { label, borderColor: series(index), backgroundColor: series(index), pointRadius: trial.xs.length < 30 ? 2 : 0, ...more },
});

function alone(trial, panels, end) {
  const fills = { write: faint(colour("quiet"), 0.14), sync: faint(series(4), 0.5) };
  const bands = phasesOf(trial, end).map((phase) => ({ ...phase, fill: phase.isSync ? fills.sync : fills.write }));
  const keys = Object.entries(fills).map(([name, fill]) => ({ xs: [], ys: [], style: { label: `checkpoint's ${name} phase`, backgroundColor: fill, borderWidth: 0 } }));
  return panels.map((panel, position) => {
    const lines = panel.columns.map(([name, label], index) => line(trial, name, label, { max_ms: 1, mean_ms: 0 }[name] ?? index, panel.divisor));
    const all = [...lines, ...(position === 0 && bands.length ? keys : [])];
    return { ...panel, lines: all, hasLegend: all.length > 1, plugins: [shading(bands, (area) => [area.top, area.height])] };
  });
}

function overlaid(trials, panels, end) {
  const bands = trials.flatMap((trial, row) => phasesOf(trial, end).map((phase) => ({ ...phase, row, fill: faint(series(row), phase.isSync ? 1 : 0.35) })));
  const room = bands.length ? trials.length * STRIP_HEIGHT : 0;
  // The strips get a lane of their own, between the legend and the chart.
  const lane = { id: "lane", beforeLayout: ({ legend }) => (legend.fit = () => { Object.getPrototypeOf(legend).fit.call(legend); legend.height += room; }) };
  const strips = shading(bands, (area, { row }) => [area.top - room + row * STRIP_HEIGHT - 2, STRIP_HEIGHT - 2]);
  return panels.map((panel, position) => {
    const [[name, title]] = panel.columns;
    const lines = trials.flatMap((trial, index) => (name in trial.series ? line(trial, name, trial.label, index, panel.divisor, { borderDash: DASHES[index] }) : []));
    const first = position === 0 ? { hasLegend: true, plugins: [lane, strips], height: panel.height + room + 10 * trials.length } : { hasLegend: false, top: 10 };
    return { ...panel, title: name === "mean_ms" ? title : panel.overlaidAs ?? panel.title, lines, ...first };
  });
}

export async function draw(plots, spec) {
  const trials = await Promise.all(spec.trials.map(async (trial) => {
    const columns = await call(`/api/v1/trials/${trial.id}/series`);
    return { ...trial, series: columns, xs: (columns.second ?? []).map((second) => second + 0.5) };
  }));
  const timed = trials.filter(({ xs }) => xs.length);
  const names = [...new Set(timed.flatMap((trial) => Object.keys(trial.series)))];
  const panels = panelsFor(names).map((panel) => ({ ...panel, columns: panel.columns.filter(([name]) => names.includes(name)) })).filter(({ columns }) => columns.length);
  plots.parentElement.hidden = !panels.length;
  const extent = [Math.min(...timed.map(({ xs }) => xs[0] - 0.5)), Math.max(...timed.map(({ xs }) => xs.at(-1) + 0.5))];
  const isLong = extent[1] > LONGEST_IN_SECONDS;
  const format = isLong ? clock : (seconds, inFull) => `${inFull ? "second " : ""}${Math.floor(seconds)}`;
  const drawn = trials.length > 1 ? overlaid(trials, panels, extent[1]) : alone(trials[0], panels, extent[1]);
  drawOnTimeAxis(plots, drawn, { extent, format, title: isLong ? "time (h:mm:ss)" : "time (s)" });
  return () => timed.flatMap(({ id, xs, series: columns }) => xs.map((_, index) => (
    { trial: id, ...Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[index]])) }
  )));
}
