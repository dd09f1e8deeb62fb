// Saves a figure as a picture that explains itself, or as its data.

import { element } from "../page.js";
import { colour } from "./theme.js";

const SHARPNESS = 2;
const MARGIN = 16;
const LINE_HEIGHT = 18;

function save(figure, blob, ending) {
  const name = `${figure.dataset.about.split(" · ")[0]} ${figure.id}`.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
  const link = element("a", "", { href: URL.createObjectURL(blob), download: `${name}.${ending}` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  return `"${(/^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

export function saveTable(figure, rows) {
  if (!rows.length) throw new Error("This chart has no data.");
  const columns = new Set();
  for (const row of rows) for (const name in row) columns.add(name);
  const lines = [[...columns], ...rows.map((row) => [...columns].map((name) => row[name]))];
  save(figure, new Blob(lines.map((line) => `${line.map(cell).join(",")}\r\n`), { type: "text/csv" }), "csv");
}

function wrapped(pen, text, width) {
  const lines = [];
  for (const word of text.trim().split(/\s+/).filter(Boolean)) {
    if (lines.length && pen.measureText(`${lines.at(-1)} ${word}`).width <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

export function savePicture(figure) {
  const area = figure.querySelector(".plots").getBoundingClientRect();
  const picture = element("canvas");
  const pen = picture.getContext("2d");
  const { family } = Chart.defaults.font;
  const styles = [
    [figure.querySelector("h2").textContent, `600 15px ${family}`, "text"],
    [figure.dataset.about, `12px ${family}`, "text"],
    [figure.querySelector(".note").textContent, `12px ${family}`, "quiet"],
  ];
  const lines = styles.flatMap(([text, font, tone]) => wrapped(Object.assign(pen, { font }), text, area.width).map((line) => [line, font, tone]));
  const top = MARGIN + (lines.length + 0.5) * LINE_HEIGHT;
  Object.assign(picture, { width: (area.width + 2 * MARGIN) * SHARPNESS, height: (area.height + top + MARGIN) * SHARPNESS });
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.scale(SHARPNESS, SHARPNESS);
  lines.forEach(([line, font, tone], index) => {
    Object.assign(pen, { font, fillStyle: colour(tone), textBaseline: "top" });
    pen.fillText(line, MARGIN, MARGIN + index * LINE_HEIGHT);
  });
  for (const canvas of figure.querySelectorAll("canvas")) {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    const chart = Chart.getChart(canvas);
    chart.options.devicePixelRatio = SHARPNESS;
    chart.resize();
    pen.drawImage(canvas, MARGIN + x - area.x, top + y - area.y, width, height);
  }
  for (const entry of figure.querySelectorAll(".legend > :not([aria-pressed=false])")) {
    const [swatch, words] = [...entry.children].map((part) => part.getBoundingClientRect());
    const { backgroundColor } = entry.firstChild.style;
    Object.assign(pen, { fillStyle: backgroundColor }).fillRect(MARGIN + swatch.x - area.x, top + swatch.y - area.y, swatch.width, swatch.height);
    Object.assign(pen, { font: `12px ${family}`, fillStyle: colour("text") });
    wrapped(pen, entry.textContent, words.width + 2).forEach((line, index) => pen.fillText(line, MARGIN + words.x - area.x, top + words.y - area.y + 3 + index * LINE_HEIGHT));
  }
  picture.toBlob((blob) => save(figure, blob, "png"));
}
