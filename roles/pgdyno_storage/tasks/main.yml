---
- name: Check the storage
  pgdyno_storage:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_storage_experiment }}"
    demands: "{{ pgdyno_storage_demands }}"
  when: pgdyno_storage_demands | length > 0

- name: Set up the volumes that are to stay
  ansible.builtin.include_tasks: keep.yml
  when: pgdyno_storage_volumes | length > 0
