---
# ansible-playbook playbooks/matrix.yml -e pgdyno_plan=plan.json -e pgdyno_bundles=out
- name: Provision
  ansible.builtin.import_playbook: provision.yml

- name: Run every trial of a plan that has no bundle yet
  hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - name: Run a trial
      ansible.builtin.include_role:
        name: pgdyno_trial
      vars:
        pgdyno_trial_bundles: "{{ pgdyno_bundle_dir }}"
      when:
        - not pgdyno_is_driver
        - (pgdyno_bundle_dir ~ '/' ~ pgdyno_trial_spec.key) is not exists
      loop: "{{ pgdyno_planned.trials }}"
      loop_control:
        loop_var: pgdyno_trial_spec
        label: "{{ pgdyno_trial_spec.key }}"

- name: Clean up
  ansible.builtin.import_playbook: clean.yml
