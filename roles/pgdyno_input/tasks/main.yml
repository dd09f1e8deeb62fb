---
- name: Provide each file
  ansible.builtin.include_tasks: input.yml
  loop: "{{ pgdyno_input_list }}"
  loop_control:
    loop_var: pgdyno_input_spec
    label: "{{ pgdyno_input_spec.key }}"
  when: not ansible_check_mode
