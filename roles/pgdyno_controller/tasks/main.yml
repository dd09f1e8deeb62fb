---
- name: Install what the controller needs
  ansible.builtin.package:
    name: "{{ ['git', 'python3-venv', 'python3-packaging', 'openssh-client'] if pgdyno_controller_is_debian else ['git', 'openssh-clients'] }}"
  vars:
    pgdyno_controller_is_debian: "{{ ansible_facts.os_family == 'Debian' }}"

- name: Make the service's user
  ansible.builtin.user:
    name: "{{ pgdyno_controller_user }}"
    system: true
    home: "{{ pgdyno_controller_home }}"
    shell: /usr/sbin/nologin

- name: Make its home for results
  ansible.builtin.file:
    path: "{{ pgdyno_controller_home }}/results"
    state: directory
    owner: "{{ pgdyno_controller_user }}"
    mode: "0700"

- name: Install pgdyno
  ansible.builtin.pip:
    name: "{{ pgdyno_controller_package }}"
    virtualenv: "{{ pgdyno_controller_prefix }}"
    virtualenv_command: "{{ pgdyno_controller_python }} -m venv"
    umask: "0022"
  notify: Restart the dashboard

- name: Say where notifications go
  ansible.builtin.copy:
    content: "{{ pgdyno_controller_notify | join('\n') }}\n"
    dest: "{{ pgdyno_controller_home }}/results/notify"
    owner: "{{ pgdyno_controller_user }}"
    mode: "0600"
  no_log: true

- name: Install the service
  ansible.builtin.template:
    src: pgdyno.service.j2
    dest: /etc/systemd/system/pgdyno.service
    mode: "0644"
  notify: Restart the dashboard

- name: See whether systemd is running, which it is not while an image is built
  ansible.builtin.stat:
    path: /run/systemd/system
  register: pgdyno_controller_systemd

- name: Start it at boot
  ansible.builtin.file:
    src: /etc/systemd/system/pgdyno.service
    dest: /etc/systemd/system/multi-user.target.wants/pgdyno.service
    state: link
    force: "{{ ansible_check_mode }}"

- name: Restart it if anything has changed
  ansible.builtin.meta: flush_handlers

- name: Start it now
  when: pgdyno_controller_systemd.stat.exists and not ansible_check_mode
  block:
    - name: Start the service
      ansible.builtin.systemd_service:
        name: pgdyno
        state: started

    - name: Wait until it is healthy
      ansible.builtin.uri:
        url: http://127.0.0.1:{{ pgdyno_controller_port }}/api/v1/health
        use_proxy: false
      register: pgdyno_controller_health
      until: pgdyno_controller_health.status == 200
      retries: 60
      delay: 2
  rescue:
    - name: Read the service's log
      ansible.builtin.command: journalctl --unit pgdyno --lines 20 --no-pager
      register: pgdyno_controller_log
      changed_when: false

    - name: Say why it did not start
      ansible.builtin.fail:
        msg: "{{ ['The service did not become healthy. Its log ends:'] + pgdyno_controller_log.stdout_lines }}"
