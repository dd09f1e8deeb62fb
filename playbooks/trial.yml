---
# ansible-playbook playbooks/trial.yml -e pgdyno_plan=plan.json -e pgdyno_trial=1 -e pgdyno_bundles=out
- name: Run one trial of a plan on provisioned hosts
  hosts: all
  gather_facts: false
  roles:
    - role: pgdyno_trial
      pgdyno_trial_spec: "{{ pgdyno_planned.trials[pgdyno_trial | default(1) | int - 1] }}"
      pgdyno_trial_bundles: "{{ pgdyno_bundle_dir }}"
      when: not pgdyno_is_driver
