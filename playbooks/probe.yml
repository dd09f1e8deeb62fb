---
# pgdyno probe --plan > probes.json
# ansible-playbook playbooks/probe.yml -e pgdyno_plan=probes.json -e pgdyno_bundles=out
- name: Run probes, which a host sets up and undoes just as it does trials
  ansible.builtin.import_playbook: matrix.yml
