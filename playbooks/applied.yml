---
# ansible-playbook playbooks/applied.yml -i production.yml --check
# Without --check, it also puts right what a run that was killed has left.
- name: Say what pgdyno has changed on each server
  hosts: all
  gather_facts: false
  roles:
    - role: pgdyno_apply
      pgdyno_apply_action: report
