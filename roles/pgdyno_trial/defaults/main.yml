---
pgdyno_trial_boot_timeout: 1200
pgdyno_trial_partners: >-
  {{ pgdyno_planned.trials | selectattr('block', 'equalto', pgdyno_trial_spec.block)
     | rejectattr('key', 'equalto', pgdyno_trial_spec.key) | list if 'turns' in pgdyno_trial_spec else [] }}
