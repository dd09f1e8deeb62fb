---
# `make test` and `make test-slow` run this. Without the right to install, tests that lack a package skip.
- name: Install what the tests need
  hosts: all
  gather_facts: false
  vars:
    quick:
      chromium: chromium
      git: git
      ip: iproute2
      ssh: openssh-client
      sshd: openssh-server
      sudo: sudo
      /usr/lib/postgresql/*/bin/postgres: postgresql
      /usr/lib/*/faketime/libfaketime.so.1: libfaketime
    slow:
      strace: strace
      fio: fio
      /usr/share/perl*/**/IPC/Run.pm: libipc-run-perl
  roles:
    - role: pgdyno_packages
      pgdyno_packages_needs: "{{ ['build'] + (['emulated', 'disk_profile'] if suite == 'slow' else []) }}"
      pgdyno_packages_extra: "{{ quick | combine(slow if suite == 'slow' else {}) }}"
      pgdyno_packages_required: false
