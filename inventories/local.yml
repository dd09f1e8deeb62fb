---
# The default inventory: this machine, as the user who runs pgdyno.
all:
  hosts:
    local:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
