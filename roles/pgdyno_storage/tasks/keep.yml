---
- name: Provide the volumes' tools
  ansible.builtin.include_role:
    name: pgdyno_packages
  vars:
    pgdyno_packages_needs: "{{ ['scratch'] + pgdyno_storage_volumes | map(attribute='filesystem', default='ext4') | list }}"

- name: Set up a volume
  pgdyno_volume:
    lab: "{{ pgdyno_lab | default({}) }}"
    device: "{{ item.device }}"
    path: "{{ item.path }}"
    filesystem: "{{ item.filesystem | default(omit) }}"
    mount_options: "{{ item.mount_options | default(omit) }}"
    write_cache: "{{ item.write_cache | default(omit) }}"
    fstab: "{{ item.fstab | default(omit) }}"
    udev_folder: "{{ item.udev_folder | default(omit) }}"
  loop: "{{ pgdyno_storage_volumes }}"
