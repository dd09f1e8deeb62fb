---
# ansible-playbook playbooks/controller.yml -i controller.yml -e pgdyno_controller_package=/srv/pgdyno.whl
- name: Install the dashboard as a service
  hosts: all
  become: true
  roles:
    - role: pgdyno_controller
