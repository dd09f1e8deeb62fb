---
pgdyno_clean_experiments: []
pgdyno_clean_everything: false
pgdyno_clean_keep_data: false
