---
pgdyno_trial_boot_timeout: 1200
