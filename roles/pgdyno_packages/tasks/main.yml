---
- name: Look for missing system packages
  pgdyno_packages:
    lab: "{{ pgdyno_lab | default({}) }}"
    needs: "{{ pgdyno_packages_needs }}"
    extra: "{{ pgdyno_packages_extra }}"
  register: pgdyno_packages_survey

- name: Deal with missing packages
  ansible.builtin.include_tasks: >-
    {{ 'by_hand' if not pgdyno_packages_survey.can_install
       else 'check_mode' if ansible_check_mode else pgdyno_packages_survey.manager }}.yml
  when:
    - pgdyno_packages_survey.missing | length > 0
    - pgdyno_packages_survey.can_install or pgdyno_packages_required | bool
