---
- name: Look for the engine in each host's cache
  pgdyno_engine:
    lab: "{{ pgdyno_lab | default({}) }}"
    experiment: "{{ pgdyno_engine_experiment }}"
    engine: "{{ pgdyno_engine_spec }}"
    tarball: "{{ pgdyno_engine_tarball }}"
    step: locate
  register: pgdyno_engine_located

- name: Build the engine once for each platform
  when:
    - pgdyno_engine_peers | rejectattr('pgdyno_engine_located.cached') | length > 0
    - pgdyno_engine_peers | length > 1
  block:
    - name: Build the engine on one host of each platform
      pgdyno_engine:
        lab: "{{ pgdyno_lab | default({}) }}"
        experiment: "{{ pgdyno_engine_experiment }}"
        engine: "{{ pgdyno_engine_spec }}"
        tarball: "{{ pgdyno_engine_tarball }}"
        step: pack
        patience: 10
      register: pgdyno_engine_built
      until: pgdyno_engine_built.progress is not defined
      retries: 100000
      delay: 0
      when: inventory_hostname == pgdyno_engine_builder

    - name: Fetch the built engine
      ansible.builtin.fetch:
        src: "{{ pgdyno_engine_located.archive }}"
        dest: "{{ pgdyno_engine_in_transit }}"
        flat: true
      when: inventory_hostname == pgdyno_engine_builder

    - name: Copy the built engine
      ansible.builtin.copy:
        src: "{{ pgdyno_engine_in_transit }}"
        dest: "{{ pgdyno_engine_located.archive }}"
        mode: "0644"
      when:
        - inventory_hostname != pgdyno_engine_builder
        - not pgdyno_engine_located.cached
        - pgdyno_engine_in_transit is exists
