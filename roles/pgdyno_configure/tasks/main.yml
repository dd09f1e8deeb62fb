---
- name: Find out what the host is
  ansible.builtin.import_tasks: describe.yml

- name: Ask the pgdyno command
  ansible.builtin.command:
    argv: "{{ [pgdyno_configure_command, 'configure', '--json'] + pgdyno_configure_flags }}"
    expand_argument_vars: false
  delegate_to: localhost
  become: false
  check_mode: false
  changed_when: false
  register: pgdyno_configure_printed
  when: not pgdyno_configure_url

- name: Ask the dashboard
  ansible.builtin.uri:
    url: "{{ pgdyno_configure_url | regex_replace('/$', '') }}/api/v1/configure"
    method: POST
    headers: {Authorization: "Bearer {{ pgdyno_configure_token }}"}
    body: "{{ pgdyno_configure_request }}"
    body_format: json
  delegate_to: localhost
  become: false
  check_mode: false
  register: pgdyno_configure_served
  when: pgdyno_configure_url | length > 0

- name: Write the settings for the server's first start
  ansible.builtin.template:
    src: pgdyno.conf.j2
    dest: "{{ pgdyno_configure_dest }}"
    mode: "0644"
  when: pgdyno_configure_dest | length > 0

- name: Install the settings on the running server
  ansible.builtin.include_role:
    name: pgdyno_apply
  vars:
    pgdyno_apply_settings: "{{ pgdyno_configure_answer.settings | items2dict(key_name='name', value_name='value') }}"
    pgdyno_apply_evidence: >-
      {{ ['From pgdyno configure. ' ~ pgdyno_configure_answer.summary]
         + pgdyno_configure_answer.settings | map(attribute='name')
           | zip(pgdyno_configure_answer.settings | map(attribute='basis'),
                 pgdyno_configure_answer.settings | map(attribute='reason')) | map('join', ': ') }}
    pgdyno_apply_restart: "{{ pgdyno_configure_restart }}"
  when: not pgdyno_configure_dest
