---
- name: Load the data
  pgdyno_dataset:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dataset_experiment }}"
    dataset: "{{ item }}"
  loop: "{{ pgdyno_dataset_list }}"
  loop_control:
    label: "scale {{ item.scale }} for {{ item.engine }}"
