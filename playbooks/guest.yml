---
# `pgdyno guest start` runs this.
- name: Install what the example lab needs on the controller
  hosts: all
  gather_facts: false
  roles:
    - role: pgdyno_packages
      pgdyno_packages_needs: [ext4]
      pgdyno_packages_extra:
        mmdebstrap: mmdebstrap
        nbdkit: nbdkit
        qemu-system-x86_64: qemu-system-x86
        ssh-keygen: openssh-client
