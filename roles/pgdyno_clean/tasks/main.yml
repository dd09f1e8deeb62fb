---
- name: Clean up
  pgdyno_clean:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiments: "{{ pgdyno_clean_experiments }}"
    everything: "{{ pgdyno_clean_everything }}"
    keep_data: "{{ pgdyno_clean_keep_data }}"
