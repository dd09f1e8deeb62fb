---
# A standby's own host meets the server as a driver does.
pgdyno_trial_standby: "{{ pgdyno_standby | default('') if 'standby' in pgdyno_trial_spec else '' }}"
pgdyno_trial_driver: "{{ '' if 'probe' in pgdyno_trial_spec else pgdyno_driver | default(pgdyno_trial_standby) }}"
pgdyno_trial_driver_lab: "{{ hostvars[pgdyno_trial_driver].pgdyno_lab | default({}) }}"
pgdyno_trial_driver_bundle: "{{ pgdyno_trial_bundles }}/.driver-{{ pgdyno_trial_started.report.trial.id }}"
pgdyno_trial_network:
  address: "{{ hostvars[inventory_hostname].pgdyno_own_address }}"
  port: "{{ pgdyno_port | default(0) }}"
  driver_address: "{{ hostvars[pgdyno_trial_driver].pgdyno_own_address }}"
  is_standby: "{{ pgdyno_trial_standby }}"
