---
- name: Reset the cluster
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    host: "{{ inventory_hostname }}"
    step: start

- name: Measure
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    step: wait
  register: pgdyno_trial_measured

- name: Cut the power and recover
  ansible.builtin.include_tasks: power_cut.yml
  when: pgdyno_trial_measured.report.trial.phase == 'power_cut'

- name: Collect the bundle
  pgdyno_bundle:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    dest: "{{ pgdyno_trial_bundles }}/{{ pgdyno_trial_spec.key }}"
  when: pgdyno_trial_measured.report.trial.state | default('') != 'cancelled'
