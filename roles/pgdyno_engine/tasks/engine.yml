---
- name: Send the source from the controller
  ansible.builtin.include_tasks: send_source.yml
  when: pgdyno_engine_spec.source.kind in ['tarball', 'folder', 'git']

- name: Get PostgreSQL's source
  pgdyno_source:
    lab: "{{ pgdyno_lab | default({}) }}"
    source: "{{ pgdyno_engine_spec.source }}"
  register: pgdyno_engine_fetched
  when: pgdyno_engine_spec.source.kind in ['release', 'url']

- name: Share a build between hosts
  ansible.builtin.include_tasks: share.yml
  when:
    - pgdyno_engine_spec.source.kind != 'installed'
    - ansible_play_hosts | length > 1
    - not ansible_check_mode

- name: Build the engine unless it is cached, and check the settings
  pgdyno_engine:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_engine_experiment }}"
    engine: "{{ pgdyno_engine_spec }}"
    tarball: "{{ pgdyno_engine_tarball }}"
    patience: 10
  register: pgdyno_engine_provided
  until: pgdyno_engine_provided.progress is not defined
  retries: 100000
  delay: 0
