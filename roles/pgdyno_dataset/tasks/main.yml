---
- name: Load the data
  pgdyno_dataset:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dataset_experiment }}"
    dataset: "{{ item }}"
  loop: "{{ pgdyno_dataset_list }}"
  loop_control:
    label: "{{ item.tool }} for {{ item.engine }}"
