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
      pgdyno_packages_extra: "{{ pgdyno_planned.packages | default({}) }}"
    - role: pgdyno_storage
      # Trying btrfs takes its tools, which the first check did not have.
      pgdyno_storage_experiment: "{{ pgdyno_planned.experiment.uid }}"
      pgdyno_storage_demands: "{{ pgdyno_planned.demands | selectattr('crash') | list }}"
      when: not pgdyno_is_driver and 'btrfs-progs' in pgdyno_packages_survey.missing
    - role: pgdyno_engine
      pgdyno_engine_experiment: "{{ pgdyno_planned.experiment.uid }}"
      pgdyno_engine_list: "{{ pgdyno_planned.engines }}"
  tasks:
    - name: Provide each tool that has a role
      ansible.builtin.include_role:
        name: "{{ pgdyno_tool_role }}"
      # A plan of release 1 names no roles.
      loop: "{{ pgdyno_planned.roles | default(['pgdyno_dbt2'] if 'dbt2' in pgdyno_planned.needs else []) }}"
      loop_control:
        loop_var: pgdyno_tool_role

    - name: Provide the user's files
      ansible.builtin.include_role:
        name: pgdyno_input
      vars:
        pgdyno_input_experiment: "{{ pgdyno_planned.experiment.uid }}"
        # A driver runs no server, so it needs only logs.
        pgdyno_input_list: >-
          {{ pgdyno_planned.inputs | selectattr('kind', 'equalto', 'log') | list if pgdyno_is_driver
             else pgdyno_planned.inputs }}
      when: pgdyno_planned.inputs is defined

    - name: Provide the data
      ansible.builtin.include_role:
        name: pgdyno_dataset
      vars:
        pgdyno_dataset_experiment: "{{ pgdyno_planned.experiment.uid }}"
        pgdyno_dataset_list: "{{ pgdyno_planned.datasets }}"
      when: not pgdyno_is_driver
