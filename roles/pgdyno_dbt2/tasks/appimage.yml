---
- name: Require a checksum for a download
  ansible.builtin.assert:
    that: pgdyno_dbt2_appimage is not url(['http', 'https']) or pgdyno_dbt2_sha256 is truthy
    fail_msg: pgdyno_dbt2_appimage is a URL, so it needs pgdyno_dbt2_sha256
    quiet: true

- name: Copy the AppImage
  ansible.builtin.copy:
    src: "{{ [pgdyno_start_dir, pgdyno_dbt2_appimage] | path_join }}"
    dest: "{{ pgdyno_host_prepared.sources }}/dbt2.AppImage"
    mode: "0644"
  register: pgdyno_dbt2_copied
  when: pgdyno_dbt2_appimage is not url(['http', 'https'])

- name: Download or check the AppImage
  pgdyno_source:
    lab: "{{ pgdyno_lab | default({}) }}"
    source:
      kind: "{{ 'url' if pgdyno_dbt2_copied is skipped else 'tarball' }}"
      url: "{{ pgdyno_dbt2_appimage }}"
      path: "{{ pgdyno_host_prepared.sources }}/dbt2.AppImage"
      sha256: "{{ (pgdyno_dbt2_sha256 | lower) or none }}"
  register: pgdyno_dbt2_checked
