---
- name: Install the settings
  pgdyno_apply:
    settings: "{{ pgdyno_apply_settings }}"
    sysctls: "{{ pgdyno_apply_sysctls }}"
    sysctl_file: "{{ pgdyno_apply_sysctl_file }}"
    evidence: "{{ pgdyno_apply_evidence }}"
    user: "{{ pgdyno_apply_user }}"
    psql: "{{ pgdyno_apply_psql }}"
    connection: "{{ pgdyno_apply_connection }}"
    restart: "{{ pgdyno_apply_restart }}"
    restart_command: "{{ pgdyno_apply_restart_command }}"
    timeout: "{{ pgdyno_apply_timeout }}"
  register: pgdyno_apply_outcome

- name: Say what waits for a restart
  ansible.builtin.debug:
    msg: "A restart is needed for {{ pgdyno_apply_outcome.needs_restart | join(', ') }}."
  when: pgdyno_apply_outcome.needs_restart | length > 0
