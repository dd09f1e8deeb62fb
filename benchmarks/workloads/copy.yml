---
# COPY of 100,000 rows for each unit of scale into an empty table, then CHECKPOINT.
transactions: 1
setup: CREATE TABLE copied (n int, filler char(84) DEFAULT '')
script:
  sql: |
    \set rows 100000 * :scale
    COPY copied (n) FROM PROGRAM 'seq :rows';
    CHECKPOINT;
