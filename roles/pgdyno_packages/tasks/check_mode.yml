---
# In check mode the apt module fails unless it can install its own bindings first.
- name: Name the packages that would be installed
  ansible.builtin.debug:
    msg: "{{ pgdyno_packages_survey.missing }}"
  changed_when: true
