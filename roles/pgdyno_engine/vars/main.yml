---
pgdyno_engine_tarball:
  path: "{{ pgdyno_engine_fetched.path | default(pgdyno_engine_sent.dest) | default('') }}"
  sha256: "{{ pgdyno_engine_fetched.sha256 | default(pgdyno_engine_packed.sha256) | default(none) }}"
# The hosts that want the very same build. One that has it already comes first.
pgdyno_engine_peers: >-
  {{ ansible_play_hosts | map('extract', hostvars)
     | selectattr('pgdyno_engine_located.id', 'equalto', pgdyno_engine_located.id)
     | sort(attribute='pgdyno_engine_located.cached', reverse=true) }}
pgdyno_engine_builder: "{{ pgdyno_engine_peers[0].inventory_hostname }}"
pgdyno_engine_in_transit: "{{ pgdyno_engine_controller_cache | expanduser }}/built/{{ pgdyno_engine_located.id }}.tar.gz"
pgdyno_engine_patch_files: "{{ query('fileglob', role_path ~ '/../../patches/18/*.patch') | sort }}"
pgdyno_engine_series: >-
  {{ dict(pgdyno_engine_patch_files | map('basename')
          | zip(query('file', *pgdyno_engine_patch_files, rstrip=false) | map('b64encode')))
     | dict2items(key_name='name', value_name='base64') }}
