---
- name: Provide one file
  module_defaults:
    pgdyno_input:
      experiment: "{{ pgdyno_input_experiment }}"
      input: "{{ pgdyno_input_spec }}"
      cache: "{{ pgdyno_input_controller_cache }}"
  block:
    - name: Fingerprint the data, after dumping it if it is on a server
      pgdyno_input:
        step: survey
        dsn_file: "{{ pgdyno_input_dsn_file or omit }}"
      delegate_to: localhost
      become: false
      vars: &controller
        ansible_become: false
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      throttle: 1
      register: pgdyno_input_found

    - name: Look for the data on the host
      pgdyno_input:
        lab: "{{ pgdyno_lab | default({}) }}"
        surveyed: "{{ pgdyno_input_found.surveyed }}"
        is_local: "{{ ansible_connection == 'local' }}"
        step: expect
      register: pgdyno_input_wanted

    - name: Pack the data
      pgdyno_input:
        step: pack
        surveyed: "{{ pgdyno_input_found.surveyed }}"
      delegate_to: localhost
      become: false
      vars: *controller
      throttle: 1
      register: pgdyno_input_packed
      when: pgdyno_input_wanted.parcel is defined

    - name: Send the data
      ansible.builtin.copy:
        src: "{{ pgdyno_input_packed.parcel }}"
        dest: "{{ pgdyno_input_wanted.parcel }}"
        mode: "0600"
        # Ansible would read the whole file to see whether it is a vault.
        decrypt: false
      diff: false
      when: pgdyno_input_wanted.parcel is defined

    - name: Remove the packed copy
      pgdyno_input:
        step: discard
        surveyed: "{{ pgdyno_input_found.surveyed }}"
      delegate_to: localhost
      become: false
      vars: *controller
      when: pgdyno_input_wanted.parcel is defined

    - name: Unpack and read the data
      pgdyno_input:
        lab: "{{ pgdyno_lab | default({}) }}"
        surveyed: "{{ pgdyno_input_found.surveyed }}"
        is_local: "{{ ansible_connection == 'local' }}"
        step: provide
        patience: 5
      register: pgdyno_input_provided
      until: pgdyno_input_provided.progress is not defined
      retries: 100000
      delay: 0
