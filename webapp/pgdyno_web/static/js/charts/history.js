// A server's checkpoints over time: why each started, how fast WAL grew, and how long the writes and syncs took.

import { call } from "../api.js";
import { MB, POINT_STYLES, series } from "./theme.js";
import { clock, drawOnTimeAxis } from "./time-axis.js";

const CAUSES = { timed: "timed", forced: "forced by WAL", requested: "requested", shutdown: "shutdown or start", unknown: "unknown cause" };
const MARGIN = 0.02;

// A log may have dates, only times since its first line, or no times at all.
function timeOf(checkpoints) {
  const date = (seconds, inFull) => new Date(seconds * 1000).toISOString().slice(inFull ? 0 : 5, inFull ? 19 : 16).replace("T", " ");
  if (checkpoints.every(({ start }) => start !== null)) return { at: ({ start }) => start, title: "time (UTC)", format: date, tickWidth: 110 };
  if (checkpoints.every(({ at_s }) => at_s !== null)) return { at: ({ at_s }) => at_s, title: "time since the first (h:mm:ss)", format: clock };
  return { at: (_, index) => index + 1, title: "checkpoint", format: String };
}

export async function draw(plots, { source }) {
  const { checkpoints } = await call(source);
  const { at, ...timeAxis } = timeOf(checkpoints);
  const rows = checkpoints.map((row, index) => ({ ...row, x: at(row, index) })).sort((a, b) => a.x - b.x);
  const marks = (label, index, key, own = rows, divisor = 1, showLine = false) => ({
    data: own.filter((row) => row[key] !== null).map((row) => ({ x: row.x, y: row[key] / divisor })),
    label, showLine, clip: { left: 0, right: 0, top: 5, bottom: 5 }, stepped: "after", pointRadius: rows.length > 300 ? 1.5 : 3.5, pointStyle: POINT_STYLES[index], borderColor: series(index), backgroundColor: series(index),
  });
  const byCause = Object.entries(CAUSES).map(([cause, label], index) => marks(label, index, "interval_s", rows.filter((row) => row.cause === cause), 60));
  const syncs = [marks("sync", 0, "sync_s", rows.filter(({ stall }) => !stall)), marks("stall", 1, "sync_s", rows.filter(({ stall }) => stall))];
  const panels = [
    { title: "since the last", unit: "min", height: 170, hasLegend: true, lines: byCause },
    { title: "WAL", unit: "MB/s", height: 130, top: 12, lines: [marks("WAL since the last", 0, "wal_bytes_per_s", rows, MB, true)] },
    { title: "write phase", unit: "s", height: 120, top: 12, lines: [marks("write", 0, "write_s")] },
    { title: "sync phase", unit: "s", height: 140, hasLegend: true, lines: syncs },
  ].map((panel) => ({ ...panel, datasets: panel.lines.filter(({ data }) => data.length) }));
  const margin = Math.max(2, MARGIN * (rows.at(-1).x - rows[0].x));
  const extent = [rows[0].x - margin, rows.at(-1).x + margin];
  await drawOnTimeAxis(plots, panels.filter(({ datasets }) => datasets.length), { ...timeAxis, extent, decimation: { enabled: true, algorithm: "min-max" } });
  return () => checkpoints;
}
