---
pgdyno_controller_user: pgdyno-controller
pgdyno_controller_prefix: /opt/pgdyno
pgdyno_controller_home: /var/lib/pgdyno-controller
pgdyno_controller_python: python3
pgdyno_controller_port: 8432
pgdyno_controller_options: []
pgdyno_controller_notify: []
