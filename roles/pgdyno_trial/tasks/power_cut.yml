---
- name: Cut the power
  vars: {pgdyno_trial_phase: crash test}
  pgdyno_power_cut:
    pipe: "{{ pgdyno_trial_measured.report.trial.pipe }}"
    command: "{{ pgdyno_power_cut_command }}"
  register: pgdyno_trial_cut

- name: Wait for the host to come back
  ansible.builtin.wait_for_connection:
    timeout: "{{ pgdyno_trial_boot_timeout }}"
    connect_timeout: 30

- name: Recover
  vars: {pgdyno_trial_phase: recovering}
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    step: recover
    witnessed: "{{ pgdyno_trial_cut.witnessed }}"
