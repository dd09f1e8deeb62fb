---
title: Indexes, statistics and plans, each one measured
question: >-
  With indexes of at most half the data's size and a quarter of an hour, how much faster does the tuner make a suite of
  queries than rules of thumb and another adviser do?
findings:
  - >-
    TPC-H at scale 0.1 is 3.40 times as fast as with pgtune's rules (2.95 to 3.93), by the geometric mean of its queries.
    It is 1.68 times as fast as with those rules and an index on every foreign key (1.56 to 1.80). The search took under
    five minutes. Settings for three single queries, which take a change to the application, give 1.17 times of that.
  - >-
    It is 1.71 times as fast as with the two indexes that Postgres MCP Pro 0.3.0 advises (1.63 to 1.79). That adviser ran
    only once the queries' columns were qualified, and its candidates that are no tables were filtered out. Dexter could
    not be installed, so it was not measured.
  - >-
    TPC-DS at scale 0.05 is 2.57 times as fast as with pgtune's rules (2.36 to 2.80), and 1.94 times as fast as with
    every foreign key indexed too (1.76 to 2.13). Settings for single queries give 1.11 times of that. The search took
    eight minutes, and had no time for 1,299 further candidates.
  - >-
    The data fits in memory, and a query that reaches its timeout counts as that, which is 3 s for TPC-H and 1 s for
    TPC-DS. The suites come from DuckDB's extensions, and these figures are not comparable with audited TPC results.
metrics: [mean_ms]
