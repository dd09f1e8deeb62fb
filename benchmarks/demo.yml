---
name: demo
description: >-
  TPC-H's 22 queries, on tables that have only their primary keys. The tuner builds and measures the indexes that their
  plans point to, and fresh trials confirm its answer.
engine: stock
workload: {tool: queries, suite: tpch, scale: 0.05, timeout: 2s, duration: 1s}
tune: {time: 4min}
repeats: 3
