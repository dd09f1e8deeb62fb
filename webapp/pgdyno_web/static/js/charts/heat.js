// The objective across two factors.

import { shortKey } from "../page.js";
import { METRICS, axis, colour, figure, measure, plot } from "./theme.js";

// Cividis, from worst to best. It reads the same to colour-blind readers, and in grey.
const RAMP = [[0, 34, 78], [53, 69, 108], [102, 105, 112], [148, 142, 119], [200, 184, 102], [254, 232, 56]];
const ROW_HEIGHT = 46;
const AXIS_HEIGHT = 70;
const NARROWEST_LABELLED_PX = 44;
const NARROWEST_SPAN = 0.1; // Of the largest value: noise must not get the whole ramp.

function shade(share) {
  const position = Math.min(Math.max(0, share) * (RAMP.length - 1), RAMP.length - 1.0001);
  const [from, to] = RAMP.slice(Math.floor(position));
  return `rgb(${from.map((part, index) => Math.round(part + (to[index] - part) * (position % 1)))})`;
}

function levelAxis({ factor, values }, reverse) {
  return axis(shortKey(factor), {
    reverse,
    min: -0.5,
    max: values.length - 0.5,
    grid: { display: false },
    border: { display: false },
    afterBuildTicks: (scale) => (scale.ticks = values.map((_, value) => ({ value }))),
    ticks: { autoSkip: false, color: colour("text"), callback: (index) => String(values[index]) },
  });
}

export function draw(plots, { metric, x, y, cells }) {
  const means = cells.map((cell) => cell.mean);
  const shown = measure(metric, means);
  const level = shown.isLogarithmic ? Math.log : (value) => value;
  const [least, most] = [level(Math.min(...means)), level(Math.max(...means))];
  const span = Math.max(most - least, shown.isLogarithmic ? 0 : NARROWEST_SPAN * most) || 1;
  const goodness = (mean) => 0.5 + ((METRICS[metric].higher_is_better ? 1 : -1) * (level(mean) - (least + most) / 2)) / span;
  const data = cells.map((cell) => ({ x: x.values.indexOf(cell.x), y: y.values.indexOf(cell.y), cell }));
  const width = (plots.clientWidth - 100) / x.values.length;
  const annotations = data.map(({ x: column, y: row, cell: { mean } }) => ({
    type: "box", xMin: column - 0.5, xMax: column + 0.5, yMin: row - 0.5, yMax: row + 0.5,
    backgroundColor: shade(goodness(mean)), borderColor: colour("card"), borderWidth: 2,
    label: {
      display: width >= NARROWEST_LABELLED_PX,
      content: width > 2 * NARROWEST_LABELLED_PX ? shown.words(shown.of(mean)) : figure(shown.of(mean)),
      color: goodness(mean) > 0.5 ? "#000" : "#fff",
      font: { weight: 500 },
    },
  }));
  const tooltip = { displayColors: false, callbacks: { label: ({ raw: { cell } }) => `${shown.words(shown.of(cell.mean))}, trials: ${cell.trials}` } };
  const title = { display: true, align: "end", padding: 2, font: { weight: 400 }, text: shown.axis.title.text.replace("log scale", "colours on a log scale") };
  plot(plots, `${METRICS[metric].title} by ${shortKey(x.factor)} and ${shortKey(y.factor)}`, AXIS_HEIGHT + Math.max(180, ROW_HEIGHT * y.values.length), {
    type: "scatter",
    data: { datasets: [{ data, pointRadius: 0, pointHoverRadius: 0 }] },
    options: {
      interaction: { mode: "nearest", intersect: false },
      plugins: { legend: false, title, tooltip, annotation: { annotations } },
      scales: { x: levelAxis(x, false), y: levelAxis(y, true) },
    },
  });
  return () => cells.map((cell) => ({ [x.factor]: cell.x, [y.factor]: cell.y, [metric]: cell.mean, trials: cell.trials }));
}
