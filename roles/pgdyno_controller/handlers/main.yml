---
- name: Restart the dashboard
  ansible.builtin.systemd_service:
    name: pgdyno
    state: restarted
    daemon_reload: true
  when: pgdyno_controller_systemd.stat.exists
