---
# ansible-playbook playbooks/provision.yml -e pgdyno_plan=plan.json
- name: Provision hosts for a plan
  hosts: all
  gather_facts: false
  roles:
    - role: pgdyno_host
    - role: pgdyno_storage
      pgdyno_storage_experiment: "{{ pgdyno_planned.experiment.uid }}"
      pgdyno_storage_demands: "{{ pgdyno_planned.demands }}"
      when: not pgdyno_is_driver
    - role: pgdyno_packages
      pgdyno_packages_needs: "{{ pgdyno_planned.needs }}"
    - role: pgdyno_engine
      pgdyno_engine_experiment: "{{ pgdyno_planned.experiment.uid }}"
      pgdyno_engine_list: "{{ pgdyno_planned.engines }}"
  tasks:
    - name: Provide DBT-2
      ansible.builtin.include_role:
        name: pgdyno_dbt2
      vars:
        pgdyno_dbt2_experiment: "{{ pgdyno_planned.experiment.uid }}"
      when: "'dbt2' in pgdyno_planned.needs"

    - name: Provide the data
      ansible.builtin.include_role:
        name: pgdyno_dataset
      vars:
        pgdyno_dataset_experiment: "{{ pgdyno_planned.experiment.uid }}"
        pgdyno_dataset_list: "{{ pgdyno_planned.datasets }}"
      when: not pgdyno_is_driver
