"""`configure` for real hosts: through an inventory, and as a role."""

import os

from dashboard import TOKEN, served
from lab import BIN
from servers import inventory_of

SMALL = {"memory": "1GB"}


def test_an_inventorys_hosts_are_looked_at(lab, servers):
    hosts = ["-i", inventory_of(servers("one"), servers("two", settings="max_connections = 30"))]
    document = lab.json("configure", *hosts)
    machines = [
        (each["hosts"], each["machine"]["connections"], each["machine"]["cpus"])
        for each in (document, *document["others"])
    ]
    assert machines == [(["one"], 100, len(os.sched_getaffinity(0))), (["two"], 30, len(os.sched_getaffinity(0)))]
    assert "--limit two" in lab.run("configure", *hosts, status=2).stderr


def test_the_role_configures_a_running_server_once_and_writes_a_file_for_a_new_one(lab, server):
    playbook = lab.write("site.yml", [{"hosts": "all", "gather_facts": False, "roles": ["pgdyno_configure"]}])
    hosts, asked = (
        ["-i", inventory_of(server)],
        {"pgdyno_configure_machine": SMALL, "pgdyno_configure_command": BIN / "pgdyno"},
    )
    assert "changed=1" in lab.playbook(playbook, *hosts, **asked, pgdyno_configure_restart=True)
    assert server.values("shared_buffers", "jit") == {"shared_buffers": "256MB", "jit": "off"}
    assert "shared_buffers: rule: A quarter of 1.0 GB." in (server.data / "pgdyno-applied.json").read_text()
    assert "changed=0" in lab.playbook(playbook, *hosts, **asked, pgdyno_configure_restart=True)
    with served(lab) as address:
        remote = {"pgdyno_configure_url": address, "pgdyno_configure_token": TOKEN, "pgdyno_configure_machine": SMALL}
        lab.playbook(playbook, *hosts, **remote, pgdyno_configure_dest=lab.folder / "new.conf")
    assert "\nshared_buffers = '256MB'\n" in (lab.folder / "new.conf").read_text()
