---
- name: Require a host's driver to be in the inventory
  ansible.builtin.assert:
    that: pgdyno_driver in groups['all'] and pgdyno_driver != inventory_hostname
    fail_msg: "pgdyno_driver must name another host of the inventory, not {{ pgdyno_driver }}"
    quiet: true
  when: pgdyno_driver is defined and not pgdyno_is_driver | default(false)

- name: Prepare the host
  pgdyno_host:
    lab: "{{ pgdyno_lab | default({}) }}"
    is_driver: "{{ pgdyno_is_driver | default(false) }}"
    driver: "{{ pgdyno_driver | default('') }}"
  register: pgdyno_host_prepared
