---
- name: Describe the host
  pgdyno_machine:
    user: "{{ pgdyno_apply_user | default(omit) }}"
    psql: "{{ pgdyno_apply_psql | default(omit) }}"
    connection: "{{ pgdyno_apply_connection | default(omit) }}"
  register: pgdyno_configure_found
