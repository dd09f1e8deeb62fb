---
- name: Install system packages with dnf
  ansible.builtin.dnf:
    name: "{{ pgdyno_packages_survey.missing }}"
  become: "{{ pgdyno_packages_survey.become }}"
