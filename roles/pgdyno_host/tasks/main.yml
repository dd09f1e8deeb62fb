---
- name: Prepare the host
  pgdyno_host:
    lab: "{{ pgdyno_lab | default({}) }}"
  register: pgdyno_host_prepared
