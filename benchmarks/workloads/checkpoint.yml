---
# CHECKPOINT alone, with every account's old and new page dirty in shared buffers.
transactions: 1
prepare: |
  CREATE EXTENSION pg_prewarm;
  SELECT pg_prewarm(oid) FROM pg_class WHERE relname LIKE 'pgbench_accounts%' AND relkind IN ('r', 'i');
  UPDATE pgbench_accounts SET abalance = abalance + 1;
script:
  sql: CHECKPOINT;
