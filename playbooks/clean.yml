---
# ansible-playbook playbooks/clean.yml [-e pgdyno_plan=plan.json] [-e pgdyno_clean_everything=true]
- name: Stop experiments and put hosts back as they were
  hosts: all
  gather_facts: false
  roles:
    - role: pgdyno_clean
      pgdyno_clean_experiments: >-
        {{ [pgdyno_planned.experiment.uid] if pgdyno_plan is defined else pgdyno_experiments | default([]) }}
