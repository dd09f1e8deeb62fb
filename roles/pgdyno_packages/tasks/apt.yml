---
- name: Install system packages with apt
  ansible.builtin.apt:
    name: "{{ pgdyno_packages_survey.missing }}"
    update_cache: true
    install_recommends: false
    lock_timeout: 300
    # No service is started: the lab needs only the programs.
    policy_rc_d: 101
  become: "{{ pgdyno_packages_survey.become }}"
