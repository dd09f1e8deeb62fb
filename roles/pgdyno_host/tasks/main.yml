---
- name: Check the inventory
  ansible.builtin.fail:
    msg: "pgdyno_driver must name a host of the inventory, not {{ pgdyno_driver }}"
  when: pgdyno_driver is defined and pgdyno_driver not in groups['all']

- name: Prepare the host
  pgdyno_host:
    lab: "{{ pgdyno_lab | default({}) }}"
    is_driver: "{{ pgdyno_is_driver | default(false) }}"
    driver: "{{ pgdyno_driver | default('') }}"
  register: pgdyno_host_prepared
