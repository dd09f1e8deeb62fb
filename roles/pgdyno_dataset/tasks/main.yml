---
- name: Load the data
  pgdyno_dataset:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dataset_experiment }}"
    dataset: "{{ item }}"
    patience: 5
  register: pgdyno_dataset_loaded
  until: pgdyno_dataset_loaded.progress is not defined
  retries: 100000
  delay: 0
  loop: "{{ pgdyno_dataset_list }}"
  loop_control:
    label: "{{ item.tool }} for {{ item.engine }}"
