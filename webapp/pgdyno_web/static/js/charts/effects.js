// One condition's configurations: every trial's point, and each gain with its interval.

import { describe } from "../page.js";
import { METRICS, axis, colour, faint, isWide, lineAt, measure, plot, series } from "./theme.js";

const LINE_HEIGHT = 16;
const LEAST_HEIGHT = 140;
const AXIS_HEIGHT = 60;
const LETTER_WIDTH = 7.5;
const FURTHEST_GAIN_SHOWN = 3; // Times the largest estimate. A wild interval must not flatten the others.

const standing = (row, index) => (index ? (row.advised && "advised") || (row.excluded && "excluded") || "" : "baseline");
const tone = (row, index) => ({ baseline: colour("quiet"), advised: series(2), excluded: series(1) })[standing(row, index)] ?? series(0);

// Chart.js cuts a label that needs more than half of the chart, so a long one is broken between its values.
function labelOf(row, index, room) {
  const lines = [];
  for (const value of Object.values(row.choices).map(String)) {
    if (lines.length && `${lines.at(-1)} · ${value}`.length <= room) lines.push(`${lines.pop()} · ${value}`);
    else lines.push(value.length > room ? `${value.slice(0, room - 1)}…` : value);
  }
  const word = standing(row, index);
  return word && !lines.includes(word) ? [...lines, `(${word})`] : lines;
}

function rowAxis(rows, isLabelled) {
  return axis("", {
    reverse: true,
    afterFit: (scale) => Object.assign(scale, { paddingTop: 0, paddingBottom: 0 }), // The two charts' rows line up.
    min: -0.5,
    max: rows.length - 0.5,
    afterBuildTicks: (scale) => (scale.ticks = rows.map((_, value) => ({ value }))),
    ticks: { display: isLabelled, autoSkip: false, color: colour("text"), callback: (index) => rows[index].label },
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
  const means = rows.flatMap((row, index) => (row.typical === null ? [] : { x: shown.of(row.typical), y: index }));
  const datasets = [
    { label: "trial", data: trials, pointRadius: 4.5, borderWidth: 0, backgroundColor: trials.map((trial) => faint(trial.tone, 0.75)), clip: false },
    { label: "average", data: means, pointStyle: "line", rotation: 90, pointRadius: 11, pointHoverRadius: 11, borderWidth: 1.5, borderColor: colour("text"), order: 1, clip: false },
  ];
  return { type: "scatter", data: { datasets }, options: options(rows, shown.axis, true, ({ dataset, raw }) => `${dataset.label}: ${shown.words(raw.x)}`) };
}

function gains(rows, isLabelled) {
  const data = rows.flatMap((row, index) => (row.gain_pct === null ? [] : { x: row.gain_pct, y: index, row, tone: tone(row, index) }));
  const furthest = Math.max(150, FURTHEST_GAIN_SHOWN * Math.max(...data.map(({ x }) => Math.abs(x))));
  const cut = (end) => Math.min(furthest, Math.max(-furthest, end));
  const arrow = (end) => ({ display: cut(end) !== end, length: 8, width: 6, borderWidth: 2 });
  const ends = data.flatMap(({ row }) => row.interval_pct ?? []).map(cut);
  const bars = data.flatMap(({ row, y, tone }) => (row.interval_pct ? {
    type: "line", xMin: cut(row.interval_pct[0]), xMax: cut(row.interval_pct[1]), yMin: y, yMax: y,
    arrowHeads: { start: arrow(row.interval_pct[0]), end: arrow(row.interval_pct[1]) },
    borderWidth: 5, borderColor: faint(tone, 0.45), adjustScaleRange: false, drawTime: "beforeDatasetsDraw",
  } : []));
  const shown = [0, ...ends, ...data.map(({ x }) => x)];
  const [least, most] = [Math.min(...shown), Math.max(...shown)];
  const margin = 0.05 * (most - least) || 1;
  const x = axis("worse ← gain over the baseline (%) → better", { min: least - margin, max: most + margin, ticks: { includeBounds: false } });
  const words = ({ raw: { row } }) => `${row.in_words}${row.interval_in_words ? ` (${row.interval_in_words})` : ""}`;
  const datasets = [{ data, pointStyle: "rectRot", pointRadius: 6, pointHoverRadius: 7, borderWidth: 0, backgroundColor: data.map((gain) => gain.tone) }];
  return { type: "scatter", data: { datasets }, options: options(rows, x, isLabelled, words, [lineAt("x", 0), ...bars]) };
}

export function draw(plots, { metric, rows }) {
  const room = Math.floor((plots.clientWidth * (isWide(plots) ? 0.28 : 0.46)) / LETTER_WIDTH);
  rows.forEach((row, index) => (row.label = labelOf(row, index, room)));
  const lines = Math.max(2, ...rows.map(({ label }) => label.length));
  const height = AXIS_HEIGHT + Math.max(LEAST_HEIGHT, LINE_HEIGHT * lines * rows.length);
  const hasGains = rows.some((row) => row.gain_pct !== null);
  plots.className = hasGains && isWide(plots) ? "plots paired shared" : "plots";
  plot(plots, `Each trial's ${METRICS[metric].title}`, height, points(rows, metric));
  if (hasGains) plot(plots, "Gains over the baseline", height, gains(rows, !isWide(plots)));
  return () => rows.flatMap((row, index) => row.values.map((value) => ({
    ...row.choices, standing: standing(row, index), [metric]: value, mean: row.mean, typical: row.typical,
    gain_pct: row.gain_pct, interval_low_pct: row.interval_pct?.[0], interval_high_pct: row.interval_pct?.[1],
  })));
}
