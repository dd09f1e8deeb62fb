---
# ansible-playbook playbooks/apply.yml -i production.yml -e @pgdyno-vars.yml --check --diff
# ansible-playbook playbooks/apply.yml -i production.yml -e pgdyno_apply_action=undo
- name: Check every server before any is changed
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
      pgdyno_apply_turn: survey
  tasks:
    - name: Settle the order
      ansible.builtin.set_fact:
        pgdyno_turns: "{{ pgdyno_apply_outcome.turns }}"
        # After a run that stopped half-way, the servers' last changes differ. Only the newest is taken back.
        pgdyno_newest: >-
          {{ pgdyno_surveys | map(attribute='to_undo', default=[]) | flatten | sort(attribute='at')
             | map(attribute='id') | last | default('') }}
        pgdyno_peers: "{{ pgdyno_surveys | map(attribute='peer') | list }}"
        pgdyno_surveyed: "{{ pgdyno_apply_outcome.plan }}"
        pgdyno_raises: "{{ pgdyno_apply_outcome.raises | default(false) }}"
      vars:
        pgdyno_surveys: "{{ ansible_play_hosts | map('extract', hostvars, 'pgdyno_apply_outcome') }}"

- name: Check that no primary would outgrow a standby that is not in this run
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
      vars: &as_surveyed
        pgdyno_apply_change: "{{ pgdyno_newest }}"
        pgdyno_apply_peers: "{{ pgdyno_peers }}"
      pgdyno_apply_turn: survey
      when: pgdyno_raises

- name: Change the standbys, one at a time
  hosts: all
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
      vars: *as_surveyed
      pgdyno_apply_surveyed: "{{ pgdyno_surveyed }}"
      when: "'before' in pgdyno_turns"

- name: Change the primaries, one at a time
  hosts: all
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
      vars: *as_surveyed
      pgdyno_apply_surveyed: "{{ pgdyno_surveyed }}"
      when: "'primary' in pgdyno_turns"

- name: Lower on the standbys what their primary has lowered
  hosts: all
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  roles:
    - role: pgdyno_apply
      vars: *as_surveyed
      pgdyno_apply_surveyed: "{{ '' if 'before' in pgdyno_turns else pgdyno_surveyed }}"
      pgdyno_apply_turn: after
      when: "'after' in pgdyno_turns"
