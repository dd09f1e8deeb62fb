---
- name: Pack the source
  pgdyno_source:
    source: "{{ pgdyno_engine_spec.source }}"
    cache: "{{ pgdyno_engine_controller_cache }}"
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  throttle: 1
  register: pgdyno_engine_packed

- name: Copy the source
  ansible.builtin.copy:
    src: "{{ pgdyno_engine_packed.path }}"
    dest: "{{ pgdyno_host_prepared.sources }}/sent-{{ pgdyno_engine_packed.sha256 }}.tar"
    mode: "0644"
  register: pgdyno_engine_sent
  when: pgdyno_engine_packed.path is defined
