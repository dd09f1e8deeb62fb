---
- name: Name the packages that must be installed by hand
  ansible.builtin.fail:
    msg: >-
      System packages are missing, and {{ pgdyno_packages_survey.obstacle }}. As root, run:
      {{ pgdyno_packages_survey.manager }} install {{ pgdyno_packages_survey.missing | join(' ') }}
