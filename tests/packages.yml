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
      strace: strace
      sudo: sudo
      sysbench: sysbench
      /usr/share/perl*/**/IPC/Run.pm: libipc-run-perl
      /usr/lib/postgresql/*/bin/postgres: postgresql
      /usr/lib/*/faketime/libfaketime.so.1: libfaketime
    slow:
      etcd: etcd-server
      fio: fio
      nginx: nginx
      patroni: patroni
      /usr/lib/python3/dist-packages/etcd/__init__.py: python3-etcd
      pgreplay: pgreplay
      /usr/lib/postgresql/*/lib/pg_cron.so: postgresql-15-cron
  roles:
    - role: pgdyno_packages
      pgdyno_packages_needs: [build, ccache, pooler, profile, emulated, disk_profile, ext4, xfs, btrfs]
      pgdyno_packages_extra: "{{ quick | combine(slow if suite == 'slow' else {}) }}"
      pgdyno_packages_required: false
    # The tests run side by side and without a network, so the engine that they share is fetched and built first.
    - role: pgdyno_host
    - role: pgdyno_engine
      pgdyno_engine_experiment: tests
    - role: pgdyno_clean
      pgdyno_clean_experiments: [tests]
