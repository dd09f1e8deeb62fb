---
- name: Gather the inventory's variables, as pgdyno's own playbooks do
  ansible.builtin.include_vars: "{{ role_path }}/../../playbooks/group_vars/all.yml"
  when: pgdyno_lab is not defined

- name: Check the inventory
  ansible.builtin.fail:
    msg: "pgdyno_driver must name a host of the inventory, not {{ pgdyno_driver }}"
  when: pgdyno_driver is defined and pgdyno_driver not in groups['all']

- name: Check the standby's host
  ansible.builtin.fail:
    msg: pgdyno_standby must name another host of the inventory, and a host with a pgdyno_driver cannot have one
  when: >-
    pgdyno_standby is defined
    and (pgdyno_standby not in groups['all'] or pgdyno_standby == inventory_hostname or pgdyno_driver is defined)

- name: Prepare the host
  pgdyno_host:
    lab: "{{ pgdyno_lab | default({}) }}"
    is_driver: "{{ pgdyno_is_driver | default(false) }}"
    driver: "{{ pgdyno_driver | default('') }}"
    standby: "{{ pgdyno_standby | default('') }}"
  register: pgdyno_host_prepared
