---
- name: "{{ 'Survey the server' if pgdyno_apply_turn == 'survey' else 'Install the settings' }}"
  pgdyno_apply:
    action: "{{ pgdyno_apply_action }}"
    settings: "{{ pgdyno_apply_settings if pgdyno_apply_action == 'apply' else pgdyno_apply_settings | default({}) }}"
    sysctls: "{{ pgdyno_apply_sysctls }}"
    sysctl_file: "{{ pgdyno_apply_sysctl_file }}"
    evidence: "{{ pgdyno_apply_evidence }}"
    measured_on: "{{ pgdyno_apply_measured_on }}"
    author: "{{ pgdyno_apply_author }}"
    user: "{{ pgdyno_apply_user }}"
    psql: "{{ pgdyno_apply_psql }}"
    connection: "{{ pgdyno_apply_connection }}"
    restart: "{{ pgdyno_apply_restart }}"
    restart_command: "{{ pgdyno_apply_restart_command }}"
    timeout: "{{ pgdyno_apply_timeout }}"
    state_dir: "{{ pgdyno_apply_state_dir or omit }}"
    change: "{{ pgdyno_apply_change }}"
    survey: "{{ pgdyno_apply_turn == 'survey' }}"
    follows_primary: "{{ pgdyno_apply_turn == 'after' }}"
    standbys: "{{ pgdyno_apply_standbys }}"
    peers: "{{ pgdyno_apply_peers }}"
    plan: "{{ pgdyno_apply_surveyed }}"
    hosts: "{{ ansible_play_hosts_all | sort }}"
    request: "{{ pgdyno_apply_request }}"
  register: pgdyno_apply_outcome
  changed_when: pgdyno_apply_outcome.changed | default(false) and pgdyno_apply_turn != 'survey'

- name: Say how the server is
  ansible.builtin.debug:
    msg: "{{ pgdyno_apply_outcome.report.server.warnings + [pgdyno_apply_outcome.report.server.summary] }}"
  when: pgdyno_apply_turn != 'survey'
