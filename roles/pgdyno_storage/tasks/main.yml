---
- name: Check the storage
  pgdyno_storage:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_storage_experiment }}"
    demands: "{{ pgdyno_storage_demands }}"
