---
- name: Describe each host for pgdyno configure
  hosts: all
  gather_facts: false
  tasks:
    - name: Find out what the host is
      ansible.builtin.import_role:
        name: pgdyno_configure
        tasks_from: describe
