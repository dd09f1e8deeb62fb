// An observed server's rates over time.

import { call } from "../api.js";
import { MB, series } from "./theme.js";
import { clock, drawOnTimeAxis } from "./time-axis.js";

export async function draw(plots, { source }) {
  const { began, stretches } = (await call(source)).observation;
  const rate = ({ counted, seconds }, name, divisor = 1) => (name in counted ? counted[name] / seconds / divisor : null);
  const rows = stretches.map((each) => ({
    second: each.at - began, commits_per_s: rate(each, "commits"), wal_mb_per_s: rate(each, "wal_bytes", MB),
    temporary_mb_per_s: rate(each, "temp_bytes", MB), connections: each.connections, at_work: each.active,
  }));
  const line = (label, key, index = 0) => ({
    label, data: [{ ...rows[0], second: 0 }, ...rows].map((row) => ({ x: row.second, y: row[key] })), showLine: true, pointRadius: 0, stepped: "after", borderColor: series(index), backgroundColor: series(index),
  });
  const panels = [
    { title: "commits", unit: "a second", height: 140, datasets: [line("commits", "commits_per_s")] },
    { title: "written", unit: "MB/s", height: 160, hasLegend: true, datasets: [line("WAL", "wal_mb_per_s"), line("temporary files", "temporary_mb_per_s", 1)] },
    { title: "sessions", unit: "count", height: 150, hasLegend: true, datasets: [line("connected", "connections"), line("at work", "at_work", 1)] },
  ];
  await drawOnTimeAxis(plots, panels, { title: "time since the start (h:mm:ss)", format: clock, extent: [0, rows.at(-1).second] });
  return () => rows;
}
