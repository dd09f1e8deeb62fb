---
- name: Provide each engine
  ansible.builtin.include_tasks: engine.yml
  loop: "{{ pgdyno_engine_list }}"
  loop_control:
    loop_var: pgdyno_engine_spec
    label: "{{ pgdyno_engine_spec.name }}"
