---
# Gathers the inventory's variables for the roles. inventories/example-lab.yml explains each.
pgdyno_is_local: "{{ ansible_connection | default('ssh') == 'local' }}"
pgdyno_lab:
  state_dir: "{{ pgdyno_state_dir | default(lookup('env', 'PGDYNO_STATE') if pgdyno_is_local else none) }}"
  cache_dir: "{{ pgdyno_cache_dir | default(lookup('env', 'PGDYNO_CACHE') if pgdyno_is_local else none) }}"
  user: "{{ pgdyno_user | default(none) }}"
  scratch_devices: "{{ pgdyno_scratch_devices | default({}) }}"
  can_cut_power: "{{ pgdyno_power_cut_command is defined }}"
  host_kind: "{{ pgdyno_host_kind | default(none) }}"

# Files are read with a lookup, whose result Ansible never evaluates as a template.
pgdyno_start_dir: "{{ lookup('env', 'PWD') }}"
pgdyno_planned: "{{ lookup('file', [pgdyno_start_dir, pgdyno_plan] | path_join) | from_json }}"
pgdyno_bundle_dir: "{{ [pgdyno_start_dir, pgdyno_bundles | default('bundles'), inventory_hostname] | path_join }}"

# A host that another names as its pgdyno_driver or its pgdyno_standby runs no trials of its own.
pgdyno_is_driver: >-
  {% set others = groups['all'] | reject('equalto', inventory_hostname) | map('extract', hostvars) -%}
  {{ inventory_hostname in others | map(attribute='pgdyno_driver', default='')
     or inventory_hostname in others | map(attribute='pgdyno_standby', default='') }}
pgdyno_own_address: "{{ pgdyno_address | default(ansible_host) | default(inventory_hostname) }}"
