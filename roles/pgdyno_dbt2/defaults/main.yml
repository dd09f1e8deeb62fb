---
pgdyno_dbt2_experiment: "{{ pgdyno_planned.experiment.uid }}"
pgdyno_dbt2_appimage: ""
pgdyno_dbt2_sha256: ""
pgdyno_dbt2_sql_dir: ""
