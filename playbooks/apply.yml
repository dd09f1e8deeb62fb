---
# ansible-playbook playbooks/apply.yml -i production.yml -e @pgdyno-vars.yml --check --diff
- name: Install an export on running servers, one at a time
  hosts: all
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
