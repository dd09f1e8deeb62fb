---
- name: Run nothing in check mode
  ansible.builtin.meta: end_role
  when: ansible_check_mode

- name: Reset the cluster
  vars: {pgdyno_trial_phase: resetting}
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    partners: "{{ pgdyno_trial_partners }}"
    host: "{{ inventory_hostname }}"
    network: "{{ pgdyno_trial_network if pgdyno_trial_driver else {} }}"
    step: start
  register: pgdyno_trial_started

- name: Bring in the driver, or the standby's host
  ansible.builtin.include_tasks: driver.yml
  when: pgdyno_trial_driver is truthy

- name: Measure
  vars: {pgdyno_trial_phase: measuring}
  pgdyno_trial:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    partners: "{{ pgdyno_trial_partners }}"
    server: "{{ pgdyno_trial_driven.report.trial if pgdyno_trial_standby else {} }}"
    step: wait
  register: pgdyno_trial_measured

- name: Cut the power and recover
  ansible.builtin.include_tasks: power_cut.yml
  when: pgdyno_trial_measured.report.trial.phase == 'power_cut'

- name: Collect the partners' bundles
  vars: {pgdyno_trial_phase: collecting}
  pgdyno_bundle:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_partner }}"
    dest: "{{ pgdyno_trial_bundles }}/{{ pgdyno_trial_partner.key }}"
    first_part: "{{ pgdyno_trial_measured.partners_parts[pgdyno_trial_partner.key] | default({}) }}"
  loop: "{{ pgdyno_trial_partners }}"
  loop_control:
    loop_var: pgdyno_trial_partner
    label: "{{ pgdyno_trial_partner.key }}"
  when: pgdyno_trial_measured.report.trial.state | default('') != 'cancelled'

- name: Collect the bundle
  vars: {pgdyno_trial_phase: collecting}
  pgdyno_bundle:
    lab: "{{ pgdyno_lab | default({}) }}"
    spec: "{{ pgdyno_trial_spec }}"
    dest: "{{ pgdyno_trial_bundles }}/{{ pgdyno_trial_spec.key }}"
    first_part: "{{ pgdyno_trial_measured.first_part | default({}) }}"
    driver_bundle: "{{ pgdyno_trial_driver_bundle if pgdyno_trial_driver_bundle is exists else '' }}"
  when: pgdyno_trial_measured.report.trial.state | default('') != 'cancelled'
