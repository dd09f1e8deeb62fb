---
- name: Read the driver's password
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    step: password
  register: pgdyno_trial_password
  no_log: true

- name: Wait for the other host to be free
  vars: {pgdyno_trial_phase: waiting for its other host}
  pgdyno_trial:
    lab: "{{ pgdyno_trial_driver_lab }}"
    spec: "{{ pgdyno_trial_spec }}"
    host: "{{ pgdyno_trial_driver }}"
    driving: "{{ pgdyno_trial_started.report.trial.id }}"
    password: "{{ pgdyno_trial_password.secret }}"
    network: "{{ pgdyno_trial_network }}"
    step: start_driving
  delegate_to: "{{ pgdyno_trial_driver }}"

- name: Start the server
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    step: admit
  register: pgdyno_trial_admitted

- name: Drive the load, or start the standby
  vars: {pgdyno_trial_phase: measuring}
  pgdyno_trial:
    lab: "{{ pgdyno_trial_driver_lab }}"
    spec: "{{ pgdyno_trial_spec }}"
    driving: "{{ pgdyno_trial_started.report.trial.id }}"
    server: "{{ pgdyno_trial_admitted.report.trial }}"
    step: wait
  delegate_to: "{{ pgdyno_trial_driver }}"
  register: pgdyno_trial_driven

- name: Collect the driver's part
  pgdyno_bundle:
    lab: "{{ pgdyno_trial_driver_lab }}"
    spec: "{{ pgdyno_trial_spec }}"
    driving: "{{ pgdyno_trial_started.report.trial.id }}"
    dest: "{{ pgdyno_trial_driver_bundle }}"
  delegate_to: "{{ pgdyno_trial_driver }}"
  when: not pgdyno_trial_standby
