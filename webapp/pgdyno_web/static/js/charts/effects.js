// One condition's configurations: every trial's point, and each gain with its interval.

import { describe } from "../page.js";
import { METRICS, axis, colour, faint, figure, isWide, lineAt, measure, plot, series } from "./theme.js";

const ROW_HEIGHT = 34;
const LEAST_HEIGHT = 140;
const AXIS_HEIGHT = 60;
const LONGEST_LABEL = 48;
const FURTHEST_GAIN_SHOWN = 3; // Times the largest estimate. A wild interval must not flatten the others.

const signed = (value) => `${value > 0 ? "+" : ""}${figure(value)}%`;
const standing = (row, index) => (index ? (row.advised && "advised") || (row.excluded && "excluded") || "" : "baseline");
const tone = (row, index) => ({ baseline: colour("quiet"), advised: series(2), excluded: series(1) })[standing(row, index)] ?? series(0);

function label(row, index) {
  const values = Object.values(row.choices).join(" · ");
  return [values.length > LONGEST_LABEL ? `${values.slice(0, LONGEST_LABEL)}…` : values, standing(row, index)].filter(Boolean);
}

function rowAxis(rows, isLabelled) {
  return axis("", {
    reverse: true,
    afterFit: (scale) => Object.assign(scale, { paddingTop: 0, paddingBottom: 0 }), // The two charts' rows line up.
    min: -0.5,
    max: rows.length - 0.5,
    afterBuildTicks: (scale) => (scale.ticks = rows.map((_, value) => ({ value }))),
    ticks: { display: isLabelled, autoSkip: false, color: colour("text"), callback: (index) => label(rows[index], index) },
  });
}

function options(rows, x, isLabelled, words, annotations = []) {
  const callbacks = { title: ([{ raw }]) => describe(rows[Math.round(raw.y)].choices), label: words };
  const level = { ...x, ticks: { ...x.ticks, maxRotation: 0 } };
  return { layout: { autoPadding: false }, plugins: { legend: false, tooltip: { callbacks }, annotation: { annotations } }, scales: { x: level, y: rowAxis(rows, isLabelled) } };
}

function points(rows, metric) {
  const shown = measure(metric, rows.flatMap((row) => row.values), { grace: "5%" });
  // Trials are spread a little in their row, so that equal ones do not hide each other.
  const spread = (position, count) => (count > 1 ? 0.3 * (position / (count - 1) - 0.5) : 0);
  const trials = rows.flatMap((row, index) => row.values.map((value, position) => ({ x: shown.of(value), y: index + spread(position, row.values.length), tone: tone(row, index) })));
  const means = rows.flatMap((row, index) => (row.mean === null ? [] : { x: shown.of(row.mean), y: index }));
  const datasets = [
    { label: "trial", data: trials, pointRadius: 4.5, borderWidth: 0, backgroundColor: trials.map((trial) => faint(trial.tone, 0.75)), clip: false },
    { label: "mean", data: means, pointStyle: "line", rotation: 90, pointRadius: 11, pointHoverRadius: 11, borderWidth: 1.5, borderColor: colour("text"), order: 1, clip: false },
  ];
  return { type: "scatter", data: { datasets }, options: options(rows, shown.axis, true, ({ dataset, raw }) => `${dataset.label}: ${shown.words(raw.x)}`) };
}

function gains(rows, isLabelled) {
  const data = rows.flatMap((row, index) => (row.gain_pct === null ? [] : { x: row.gain_pct, y: index, row, tone: tone(row, index) }));
  const furthest = Math.max(100, FURTHEST_GAIN_SHOWN * Math.max(...data.map(({ x }) => Math.abs(x))));
  const ends = data.flatMap(({ row }) => row.interval_pct ?? []).map((end) => Math.min(furthest, Math.max(-furthest, end)));
  const bars = data.flatMap(({ row, y, tone }) => (row.interval_pct ? {
    type: "line", xMin: row.interval_pct[0], xMax: row.interval_pct[1], yMin: y, yMax: y,
    borderWidth: 5, borderColor: faint(tone, 0.45), adjustScaleRange: false, drawTime: "beforeDatasetsDraw",
  } : []));
  const shown = [0, ...ends, ...data.map(({ x }) => x)];
  const [least, most] = [Math.min(...shown), Math.max(...shown)];
  const margin = 0.05 * (most - least) || 1;
  const x = axis("gain over the baseline (%)", { min: least - margin, max: most + margin, ticks: { includeBounds: false } });
  const words = ({ raw: { row } }) => `${signed(row.gain_pct)}${row.interval_pct ? ` (${row.interval_pct.map(signed).join(" to ")})` : ""}`;
  const datasets = [{ data, pointStyle: "rectRot", pointRadius: 6, pointHoverRadius: 7, borderWidth: 0, backgroundColor: data.map((gain) => gain.tone) }];
  return { type: "scatter", data: { datasets }, options: options(rows, x, isLabelled, words, [lineAt("x", 0), ...bars]) };
}

export function draw(plots, { metric, rows }) {
  const height = AXIS_HEIGHT + Math.max(LEAST_HEIGHT, ROW_HEIGHT * rows.length);
  const hasGains = rows.some((row) => row.gain_pct !== null);
  plots.className = hasGains && isWide(plots) ? "plots paired shared" : "plots";
  plot(plots, `Each trial's ${METRICS[metric].title}`, height, points(rows, metric));
  if (hasGains) plot(plots, "Gains over the baseline", height, gains(rows, !isWide(plots)));
  return () => rows.flatMap((row, index) => row.values.map((value) => ({
    ...row.choices, standing: standing(row, index), [metric]: value, mean: row.mean,
    gain_pct: row.gain_pct, interval_low_pct: row.interval_pct?.[0], interval_high_pct: row.interval_pct?.[1],
  })));
}
