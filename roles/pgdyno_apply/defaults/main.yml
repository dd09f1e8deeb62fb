---
pgdyno_apply_sysctls: {}
pgdyno_apply_sysctl_file: /etc/sysctl.d/60-pgdyno.conf
pgdyno_apply_evidence: []
pgdyno_apply_user: postgres
pgdyno_apply_psql: psql
pgdyno_apply_connection: dbname=postgres
pgdyno_apply_restart: true
pgdyno_apply_restart_command: []
pgdyno_apply_timeout: 600
