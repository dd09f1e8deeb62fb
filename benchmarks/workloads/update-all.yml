---
# UPDATE of every account, then CHECKPOINT.
transactions: 1
script:
  sql: |
    UPDATE pgbench_accounts SET abalance = abalance + 1;
    CHECKPOINT;
