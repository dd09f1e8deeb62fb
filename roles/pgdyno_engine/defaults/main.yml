---
pgdyno_engine_controller_cache: >-
  {{ lookup('env', 'PGDYNO_CACHE') or (lookup('env', 'XDG_CACHE_HOME') or '~/.cache') ~ '/pgdyno' }}
pgdyno_engine_experiment: standalone
pgdyno_engine_list:
  - name: patched
    source: {kind: release}
    patches: "{{ pgdyno_engine_series }}"
    configure: []
    settings: {}
