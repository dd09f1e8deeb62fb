// What all charts share: the page's colours, the metrics' names, and the look of an axis.

import { onLegendClick } from "./legend.js";

// A name such as checkout.p99_ms is one script's metric.
export const METRICS = new Proxy(JSON.parse(document.querySelector("#metrics").textContent), {
  get(known, name) {
    const [script, metric] = String(name).split(".");
    return metric ? { ...known[metric], title: `${script}'s ${known[metric].title}` } : known[name];
  },
});
export const MB = 2 ** 20;
export const POINT_STYLES = ["circle", "rect", "triangle", "rectRot", "crossRot", "star", "cross", "rectRounded"];
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const PAIRED_FROM_PX = 760;
const LOGARITHMIC_MARGIN = 1.25;
const RATIO_FOR_LOGARITHMS = 20;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const series = (index) => colour(`series-${index + 1}`);
export const faint = (hex, share) => hex + Math.round(share * 255).toString(16).padStart(2, "0");
export const figure = (value) => (Math.abs(value) >= 100 ? WHOLE : THREE_DIGITS).format(value);
export const isWide = (plots) => plots.clientWidth >= PAIRED_FROM_PX;
export const lineAt = (scaleID, value, more = {}) => ({ type: "line", scaleID, value, borderColor: colour("quiet"), borderWidth: 1, ...more });

export function applyTheme() {
  const { defaults } = Chart;
  Object.assign(defaults, { color: colour("quiet"), borderColor: colour("grid"), animation: false, maintainAspectRatio: false, locale: "en" });
  defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(defaults.plugins.legend, { align: "end", onClick: onLegendClick });
  Object.assign(defaults.plugins.legend.labels, { boxWidth: 12, boxHeight: 8, padding: 8 });
}

export const axis = (text, options = {}) => ({ type: "linear", title: { display: Boolean(text), text }, ...options });

// Ticks at 1, 2 and 5 in each decade, or at the decades alone if there are many.
export function logarithmicAxis(text, most = 8) {
  const afterBuildTicks = (scale) => {
    const decades = Array.from({ length: 24 }, (_, power) => 10 ** (power - 6));
    const within = (steps) => decades.flatMap((decade) => steps.map((step) => step * decade)).filter((value) => value >= scale.min * 0.999 && value <= scale.max * 1.001);
    const values = [[1, 2, 3, 4, 5, 6, 7, 8, 9], [1, 2, 3, 4, 6, 8], [1, 2, 5], [1, 3]].map(within).find((each) => each.length <= most) ?? within([1]);
    if (values.length > 1) scale.ticks = values.map((value) => ({ value }));
  };
  const afterDataLimits = (scale) => Object.assign(scale, { min: scale.min / LOGARITHMIC_MARGIN, max: scale.max * LOGARITHMIC_MARGIN });
  return axis(text, { type: "logarithmic", bounds: "data", afterDataLimits, afterBuildTicks, ticks: { callback: figure } });
}

// How to show a metric's values: bytes as megabytes once they are that large, and a wide range on a logarithmic axis.
export function measure(name, values, options = {}) {
  const { title, unit: own } = METRICS[name];
  const [least, most] = [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), 0)];
  const [unit, divisor] = own === "bytes" && most >= MB ? ["MB", MB] : [own, 1];
  const isLogarithmic = least > 0 && most / least > RATIO_FOR_LOGARITHMS;
  const remarks = [unit, isLogarithmic && "log scale"].filter(Boolean).join(", ");
  const text = remarks ? `${title} (${remarks})` : title;
  // Around a single value, the axis would otherwise span only its rounding error.
  const around = most - least < 1e-6 * most ? { suggestedMin: (0.95 * least) / divisor, suggestedMax: (1.05 * most) / divisor } : {};
  return {
    isLogarithmic,
    unit,
    of: (value) => value / divisor,
    words: (shown) => `${figure(shown)} ${unit}`.trim(),
    axis: isLogarithmic ? logarithmicAxis(text) : axis(text, { ...around, ...options }),
  };
}

export function plot(plots, label, height, configuration) {
  const [frame, canvas] = [document.createElement("div"), document.createElement("canvas")];
  frame.className = "plot";
  frame.style.height = `${height}px`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${label}. The CSV button gives its data.`);
  frame.append(canvas);
  plots.append(frame);
  return new Chart(canvas, configuration);
}
