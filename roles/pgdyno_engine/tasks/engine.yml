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

- name: Build the engine unless it is cached, and check the settings
  pgdyno_engine:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_engine_experiment }}"
    engine: "{{ pgdyno_engine_spec }}"
    tarball:
      path: "{{ pgdyno_engine_fetched.path | default(pgdyno_engine_sent.dest) | default(none) }}"
      sha256: "{{ pgdyno_engine_fetched.sha256 | default(pgdyno_engine_packed.sha256) | default(none) }}"
