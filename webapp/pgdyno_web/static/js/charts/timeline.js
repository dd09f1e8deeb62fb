// Trials second by second. One alone has its checkpoints shaded; several have theirs as strips along the top.

import { call } from "../api.js";
import { MB, METRICS, colour, faint, series } from "./theme.js";
import { clock, drawOnTimeAxis } from "./time-axis.js";

const STRIP_HEIGHT = 7;
const LONGEST_IN_SECONDS = 900;
const STACKED = { fill: "stack", pointRadius: 0, borderWidth: 0 };
const DASHES = [[], [], [], [5, 3], [5, 3], [5, 3], [2, 2], [2, 2]];

// When trials are overlaid, a panel shows only its first column.
function panelsFor(names) {
  const devices = names.flatMap((name) => name.match(/^(\w+)_device_write_bytes_per_s$/)?.[1] ?? []).slice(0, 4);
  const device = (way) => devices.map((role) => [`${role}_device_${way}_bytes_per_s`, `${role === "wal" ? "WAL" : role} ${way}s`]);
  const starting = (prefix) => names.filter((name) => name.startsWith(prefix)).map((name) => [name, name.slice(prefix.length)]);
  const titled = (name) => [name, METRICS[name].title];
  return [
    { title: METRICS.tps.title, unit: METRICS.tps.unit, height: 150, columns: [titled("tps")] },
    { title: "latency", overlaidAs: METRICS.max_ms.title, unit: METRICS.max_ms.unit, height: 200, isLogarithmic: true, columns: [titled("max_ms"), titled("mean_ms")] },
    { title: "clients at work", unit: "in each wait", height: 190, isStacked: true, columns: starting("wait:") },
    { title: "other processes", unit: "in each wait", height: 150, isStacked: true, columns: starting("background:") },
    { title: "WAL", unit: "MB/s", divisor: MB, height: 100, columns: [["wal_bytes_per_s", "WAL generated"]] },
    { title: "replay lag", unit: "s", height: 100, columns: [["replay_lag_s", "the standby's"]] },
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
      const visible = bands.filter(({ from, to }) => to >= x.min && from <= x.max);
      for (const band of visible) {
        const [left, right] = [Math.max(band.from, x.min), Math.min(band.to, x.max)].map((value) => x.getPixelForValue(value));
        const [top, height] = place(chartArea, band);
        const least = visible.length > 100 ? 0.25 : 2; // A short sync must show, but hundreds must not paint the chart.
        ctx.fillStyle = band.fill;
        ctx.fillRect(left, top, Math.max(least, right - left), height);
      }
    },
  };
}

function line({ lines }, name, label, index, divisor = 1, more = {}) {
  const data = lines[name].seconds.map((second, position) => ({ x: second + 0.5, y: lines[name].values[position] / divisor }));
  return { label, data, borderColor: series(index), backgroundColor: series(index), pointRadius: data.length < 30 ? 2 : 0, ...more };
}

function alone(trial, panels, end) {
  const fills = { write: faint(colour("quiet"), 0.14), sync: faint(series(4), 0.65) };
  const bands = phasesOf(trial, end).map((phase) => ({ ...phase, fill: phase.isSync ? fills.sync : fills.write }));
  const vacuums = (trial.autovacuum ?? []).map(({ start, end: to }) => ({ from: start, to, fill: series(2) }));
  const keys = Object.entries(fills).map(([name, fill]) => ({ label: `checkpoint's ${name} phase`, isKey: true, backgroundColor: fill }));
  return panels.map((panel, position) => {
    const lines = panel.columns.map(([name, label], index) => line(trial, name, label, { max_ms: 1, mean_ms: 0 }[name] ?? index, panel.divisor, panel.isStacked ? STACKED : {}));
    const all = [...lines, ...(position === 0 && bands.length ? keys : []), ...(position === 0 && vacuums.length ? [{ label: "autovacuum", isKey: true, backgroundColor: series(2) }] : [])];
    const marks = position === 0 ? [shading(vacuums, (area) => [area.bottom - STRIP_HEIGHT, STRIP_HEIGHT])] : [];
    return { ...panel, datasets: lines, legend: all, hasLegend: all.length > 1 || panel.isStacked, plugins: [shading(bands, (area) => [area.top, area.height]), ...marks] };
  });
}

function overlaid(trials, panels, end) {
  const bands = trials.flatMap((trial, row) => phasesOf(trial, end).map((phase) => ({ ...phase, row, fill: faint(series(row), phase.isSync ? 1 : 0.35) })));
  const room = bands.length ? trials.length * STRIP_HEIGHT : 0;
  const strips = shading(bands, (area, { row }) => [area.top - room + row * STRIP_HEIGHT - 2, STRIP_HEIGHT - 2]);
  const legend = trials.flatMap(({ label, lines }, index) => (Object.keys(lines).length ? { label, backgroundColor: series(index), borderDash: DASHES[index] } : []));
  return panels.filter(({ isStacked }) => !isStacked).map((panel, position) => {
    const [[name, title]] = panel.columns;
    const datasets = trials.flatMap((trial, index) => (name in trial.lines ? line(trial, name, trial.label, index, panel.divisor, { borderDash: DASHES[index] }) : []));
    const first = position === 0 ? { hasLegend: true, legend, plugins: [strips], top: room + 6, height: panel.height + room } : { hasLegend: false, top: 10 };
    return { ...panel, title: name === "mean_ms" ? title : panel.overlaidAs ?? panel.title, datasets, ...first };
  });
}

async function rowsOf({ id, label }) {
  const columns = await call(`/api/v1/trials/${id}/series`);
  const names = Object.keys(columns);
  return (columns.second ?? []).map((_, index) => Object.fromEntries([["trial", id], ["label", label], ...names.map((name) => [name, columns[name][index]])]));
}

export async function draw(plots, spec) {
  const outlines = (query = "") => Promise.all(spec.trials.map(async (trial) => ({ ...trial, ...(await call(`/api/v1/trials/${trial.id}/outline${query}`)) })));
  const trials = await outlines();
  const ends = trials.flatMap((trial) => trial.extent ?? []);
  const extent = [Math.min(...ends), Math.max(...ends)];
  const names = [...new Set(trials.flatMap((trial) => Object.keys(trial.lines)))];
  const panels = panelsFor(names).map((panel) => ({ ...panel, columns: panel.columns.filter(([name]) => names.includes(name)) })).filter(({ columns }) => columns.length);
  const filled = (own) => (own.length > 1 ? overlaid(own, panels, extent[1]) : alone(own[0], panels, extent[1]));
  const isLong = extent[1] > LONGEST_IN_SECONDS;
  if (!panels.length) throw new Error("none of its figures can be drawn over time.");
  await drawOnTimeAxis(plots, filled(trials), {
    extent,
    title: isLong ? "time (h:mm:ss)" : "time (s)",
    format: isLong ? clock : (seconds, inFull) => `${inFull ? "second " : ""}${Math.floor(seconds)}`,
    panelsWithin: trials.some((trial) => trial.is_thinned) ? async ([from, to]) => filled(await outlines(`?from=${Math.floor(from)}&to=${Math.ceil(to)}`)) : null,
  });
  return async () => (await Promise.all(trials.map(rowsOf))).flat();
}
