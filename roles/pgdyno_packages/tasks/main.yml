---
- name: Look for missing system packages
  pgdyno_packages:
    lab: "{{ pgdyno_lab | default({}) }}"
    needs: "{{ pgdyno_packages_needs }}"
    extra: "{{ pgdyno_packages_extra }}"
  register: pgdyno_packages_survey

- name: Name the packages that must be installed by hand
  ansible.builtin.fail:
    msg: >-
      System packages are missing, and pgdyno has no right to install them. As root, run:
      {{ pgdyno_packages_survey.manager }} install {{ pgdyno_packages_survey.missing | join(' ') }}
  when:
    - pgdyno_packages_survey.missing | length > 0
    - not pgdyno_packages_survey.can_install
    - pgdyno_packages_required | bool

- name: Install system packages
  when:
    - pgdyno_packages_survey.missing | length > 0
    - pgdyno_packages_survey.can_install
  become: "{{ pgdyno_packages_survey.needs_sudo }}"
  block:
    - name: Install system packages with apt
      ansible.builtin.apt:
        name: "{{ pgdyno_packages_survey.missing }}"
        update_cache: true
        install_recommends: false
        lock_timeout: 300
      when: pgdyno_packages_survey.manager == 'apt'

    - name: Install system packages with dnf
      ansible.builtin.dnf:
        name: "{{ pgdyno_packages_survey.missing }}"
      when: pgdyno_packages_survey.manager == 'dnf'
