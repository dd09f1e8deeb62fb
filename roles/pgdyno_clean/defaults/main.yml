---
pgdyno_clean_experiments: []
pgdyno_clean_everything: false
