---
- name: Get DBT-2's AppImage
  ansible.builtin.include_tasks: appimage.yml
  when: pgdyno_dbt2_appimage is truthy

- name: Set up DBT-2
  pgdyno_dbt2:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_dbt2_experiment }}"
    appimage: "{{ pgdyno_dbt2_checked | default({}) }}"
    sql_dir: "{{ pgdyno_dbt2_sql_dir }}"
