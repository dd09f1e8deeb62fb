---
- name: Look for the extensions that the data needs
  pgdyno_dataset:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dataset_experiment }}"
    dataset: "{{ item }}"
    survey: true
  register: pgdyno_dataset_surveyed
  loop: "{{ pgdyno_dataset_list | selectattr('database', 'defined') | rejectattr('schema', 'defined') | list }}"
  loop_control:
    label: "{{ item.engine }}"

- name: Install those extensions
  ansible.builtin.include_role:
    name: pgdyno_packages
  vars:
    pgdyno_packages_needs: []
    pgdyno_packages_extra: "{{ pgdyno_dataset_surveyed.results | map(attribute='packages') | combine }}"
  when: pgdyno_dataset_surveyed.results | map(attribute='packages') | select | list | length > 0

- name: Load the data
  pgdyno_dataset:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dataset_experiment }}"
    dataset: "{{ item }}"
    patience: 10  # Each look takes half a second of a CPU from the load.
  register: pgdyno_dataset_loaded
  until: pgdyno_dataset_loaded.progress is not defined
  retries: 100000
  delay: 0
  loop: "{{ pgdyno_dataset_list }}"
  loop_control:
    label: "{{ item.tool }} for {{ item.engine }}"
