---
pgdyno_configure_machine: {}
pgdyno_configure_command: pgdyno
pgdyno_configure_url: ""
pgdyno_configure_token: ""
pgdyno_configure_dest: ""
pgdyno_configure_restart: false
