---
- name: Refuse a choice that the trial would be labelled with, and not get
  ansible.builtin.assert:
    that:
      - pgdyno_pgbench_device != 'emulated'
      - pgdyno_pgbench_filesystem in ['ext3', 'ext4', 'xfs', 'btrfs']
      - pgdyno_pgbench_write_cache in ['on', 'off', 'unchanged']
      - pgdyno_pgbench_write_cache == 'unchanged' or pgdyno_pgbench_device not in ['directory', 'loop']
    fail_msg: >-
      The filesystem is ext3, ext4, xfs or btrfs. The write cache is "on" or "off", in quotes, and takes a scratch
      device. An emulated disk takes a matrix.
    quiet: true

- name: Check the storage
  ansible.builtin.include_role:
    name: pgdyno_storage
  vars:
    pgdyno_storage_experiment: "{{ pgdyno_pgbench_experiment }}"
    pgdyno_storage_demands: ["{{ pgdyno_pgbench_spec }}"]

- name: Provide the storage's tools
  ansible.builtin.include_role:
    name: pgdyno_packages
  vars:
    pgdyno_packages_needs: "{{ [pgdyno_pgbench_filesystem] + ([] if pgdyno_pgbench_device == 'loop' else ['scratch']) }}"
  when: pgdyno_pgbench_device != 'directory'

- name: Provide the data
  ansible.builtin.include_role:
    name: pgdyno_dataset
  vars:
    pgdyno_dataset_experiment: "{{ pgdyno_pgbench_experiment }}"
    pgdyno_dataset_list: ["{{ pgdyno_pgbench_dataset }}"]

- name: Run the trial unless it has a bundle
  ansible.builtin.include_role:
    name: pgdyno_trial
  vars:
    pgdyno_trial_spec: "{{ pgdyno_pgbench_spec }}"
    pgdyno_trial_bundles: "{{ pgdyno_pgbench_bundles }}"
  when: (pgdyno_pgbench_bundles ~ '/' ~ pgdyno_pgbench_spec.key) is not exists

- name: Say why the trial failed
  ansible.builtin.fail:
    msg: "{{ pgdyno_pgbench_manifest.error }}"
  vars:
    pgdyno_pgbench_file: "{{ pgdyno_pgbench_bundles }}/{{ pgdyno_pgbench_spec.key }}/bundle.json"
    pgdyno_pgbench_manifest: "{{ lookup('file', pgdyno_pgbench_file) | from_json }}"
  when: pgdyno_pgbench_file is exists and pgdyno_pgbench_manifest.state == 'failed'
