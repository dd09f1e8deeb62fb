---
pgdyno_input_dsn_file: ""
pgdyno_input_controller_cache: >-
  {{ lookup('env', 'PGDYNO_CACHE') or (lookup('env', 'XDG_CACHE_HOME') or '~/.cache') ~ '/pgdyno' }}
