---
title: Tuning a film rental shop
question: >-
  On a schema that we did not write, does a search of the memory and planner settings beat PostgreSQL's defaults, or
  pgtune's rules?
findings:
  - >-
    No. In 14 trials the search found nothing better than the defaults, so the defaults are the tuned configuration.
    Six fresh repeats in turns then put pgtune's rules 1.0% below them (2.1% lower to 0.1% higher).
  - >-
    The total hides a trade. With pgtune's rules the report runs 7.0% faster, and the two lookups run 5 to 7% slower.
  - >-
    The data fits in memory, and both cores are busy all the time, so these settings have little to act on. The search's
    single trials differ by up to 20% through noise alone, and it could have missed a gain of a few percent.
  - >-
    The data is Pagila, by Robert Treat, under the PostgreSQL licence. It is a port of Mike Hillyer's Sakila. To repeat
    the run, join its pagila-schema.sql and pagila-data.sql into pagila.sql, beside the matrix. The scripts are ours.
metrics: [mean_ms]
