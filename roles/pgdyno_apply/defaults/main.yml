---
pgdyno_apply_action: apply
pgdyno_apply_sysctls: {}
pgdyno_apply_sysctl_file: /etc/sysctl.d/99-zz-pgdyno.conf
pgdyno_apply_evidence: []
pgdyno_apply_measured_on: {}
pgdyno_apply_user: postgres
pgdyno_apply_psql: psql
pgdyno_apply_connection: dbname=postgres
pgdyno_apply_restart: false
pgdyno_apply_restart_command: []
pgdyno_apply_timeout: 600
pgdyno_apply_state_dir: ""
pgdyno_apply_change: ""
pgdyno_apply_turn: ""
pgdyno_apply_standbys: 0
pgdyno_apply_peers: []
pgdyno_apply_plan: ""
pgdyno_apply_surveyed: "{{ pgdyno_apply_plan }}"
pgdyno_apply_request: ""
pgdyno_apply_author: "{{ lookup('env', 'SUDO_USER') or lookup('env', 'USER') }}"
