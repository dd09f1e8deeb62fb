---
pgdyno_storage_experiment: standalone
pgdyno_storage_demands: []
pgdyno_storage_volumes: []
