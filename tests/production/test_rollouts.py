"""`apply NAME`, `applied` and `undo`, through Ansible, on real servers."""

import os
import signal

import pytest

from changing import change
from lab import eventually
from servers import advised, inventory_of

STREAMS = (
    "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND replay_lsn = pg_current_wal_flush_lsn()"
)


def last_line(ran):
    return ran.stdout.splitlines()[-1]


def test_advice_is_applied_without_a_restart_listed_with_its_evidence_and_undone(lab, server):
    before = {"work_mem": "4MB", "shared_buffers": "128MB", "commit_delay": 9}
    advised(lab, "{{ 7 * 7 }}", before, {"work_mem": "32MB", "shared_buffers": "64MB"})
    hosts, started, files = ["-i", inventory_of(server)], server.started, server.files()
    ran = lab.run("apply", "{{ 7 * 7 }}", *hosts)
    assert "commit_delay = 9 (here 0)" in ran.stdout
    assert last_line(ran) == (
        "db: The server is up, with only some of the new settings: work_mem = 32MB, shared_buffers = 128MB. "
        "A restart is needed for shared_buffers = 64MB."
    )
    assert (server.values("commit_delay"), server.started) == ({"commit_delay": "0"}, started)
    listed = lab.run("applied", *hosts).stdout
    assert ("work_mem = 32MB (was 4MB)" in listed, "experiment {{ 7 * 7 }} (id 1)" in listed) == (True, True)
    (undone,) = lab.json("undo", *hosts)["servers"]
    assert (undone["settings"], undone["waiting"], server.files()) == (
        {"work_mem": "4MB", "shared_buffers": "128MB"},
        {},
        files,
    )


def test_without_a_change_verdict_or_with_a_slip_no_server_is_touched(lab):
    advised(lab, "same", {"work_mem": "4MB"}, {"work_mem": "32MB"}, tps=(100, 100))
    hosts = ["-i", lab.inventory()]
    assert "the verdict is keep" in lab.run("apply", "same", *hosts, status=1).stderr
    assert "no such file, and there is no experiment" in lab.run("apply", "sane", *hosts, status=2).stderr
    assert "matches none of the hosts local" in lab.run("undo", *hosts, "--limit", "locl", status=2).stderr
    assert not (lab.home / "apply.log").exists()


def test_a_standby_rises_before_its_primary_and_falls_after_it(lab, servers):
    primary = servers("primary")
    standby = servers("standby", primary=primary)
    before, after = (
        {"max_connections": "100", "max_wal_senders": "10"},
        {"max_connections": "150", "max_wal_senders": "5"},
    )
    advised(lab, "both ways", before, after)
    hosts = ["-i", inventory_of(primary, standby), "--restart"]
    steps = (["apply", "both ways"], after, "new settings"), (["undo"], before, "settings from before the change")
    for command, wanted, words in steps:
        ran = lab.run(*command, *hosts)
        assert ran.stderr.split("\n")[:3] == ["standby: restarted", "primary: restarted", "standby: restarted"]
        assert last_line(ran) == f"Up, with the {words}: primary, standby."
        assert (primary.values(*wanted), standby.values(*wanted), "Warning" in ran.stdout) == (wanted, wanted, False)
    eventually(lambda: primary.sql(STREAMS) == "1")
    assert "insufficient parameter" not in (standby.folder / "log").read_text()


def test_one_refusal_stops_all_and_undo_takes_only_the_newest_change(lab, servers):
    first, second = servers("first"), servers("second")
    hosts = ["-i", inventory_of(first, second)]
    advised(lab, "older", {"jit": "on"}, {"jit": "off"})
    advised(lab, "newer", {"work_mem": "4MB"}, {"work_mem": "32MB"})
    lab.run("apply", "older", *hosts)
    second.sql("ALTER SYSTEM SET work_mem = '4MB'")
    assert last_line(lab.run("apply", "newer", *hosts, status=1)) == "Up, with the old settings: first, second."
    lab.run("apply", "newer", *hosts, "--limit", "first")
    lab.run("undo", *hosts)
    assert [each.values("jit", "work_mem") for each in (first, second)] == [{"jit": "off", "work_mem": "4MB"}] * 2


@pytest.mark.parametrize(
    ("victim", "number", "wanted"), [("command", signal.SIGINT, "new"), ("module", signal.SIGKILL, "old")]
)
def test_interrupted_while_the_server_is_down_the_last_line_says_how_it_came_back(lab, server, victim, number, wanted):
    advised(lab, "less", {"shared_buffers": "128MB"}, {"shared_buffers": "64MB"})
    # The fault: a stop that takes until this test lets it end.
    checkpointer = int(server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))
    os.kill(checkpointer, signal.SIGSTOP)
    with lab.start("apply", "less", "-i", inventory_of(server), "--restart") as command:
        (stopping,) = eventually(lambda: lab.processes("stop --mode=fast"))
        with open(f"/proc/{stopping}/stat") as status:
            module = int(status.read().rpartition(")")[2].split()[1])
        os.kill(command.pid if victim == "command" else module, number)
        assert "Finding out" in command.stderr.readline()
        os.kill(checkpointer, signal.SIGCONT)
        stdout, _ = command.communicate()
    value = {"new": "64MB", "old": "128MB"}[wanted]
    assert (command.returncode, stdout.splitlines()[-1]) == (
        1,
        f"db: The server is up, with the {wanted} settings: shared_buffers = {value}.",
    )
    assert server.values("shared_buffers") == {"shared_buffers": value}


def test_nothing_but_the_flag_restarts_a_server_and_no_password_is_printed(lab, servers):
    server = servers(settings="primary_conninfo = 'host=/nonexistent password=S3cret'")
    file = lab.write("vars.yml", {"pgdyno_apply_settings": {"shared_buffers": "64MB"}, "pgdyno_apply_restart": True})
    started, inventory = server.started, inventory_of(server)
    ran = lab.run("apply", file, "-i", inventory)
    printed = lab.playbook("apply", "-i", inventory, "--diff", pgdyno_apply_settings={"wal_buffers": "2MB"})
    assert (server.started, last_line(ran).endswith("needed for shared_buffers = 64MB.")) == (started, True)
    assert ("+shared_buffers = '64MB'" in ran.stdout, "S3cret" in ran.stdout + printed) == (True, False)


def test_a_standby_outside_the_inventory_stops_the_run_before_any_server_changes(lab, servers):
    primary = servers("primary")
    known, _ = (servers(name, primary=primary) for name in ("known", "unknown"))
    eventually(lambda: primary.sql(STREAMS) == "2")
    advised(lab, "more", {"max_connections": "100"}, {"max_connections": "150"})
    ran = lab.run("apply", "more", "-i", inventory_of(primary, known), "--restart", status=1)
    assert ("lacks 1 of this server's standbys" in ran.stderr, "pgdyno.conf" in known.files()) == (True, False)


def test_an_undo_that_is_killed_after_its_work_and_run_again_takes_back_nothing_more(lab, server):
    for settings in ({"jit": "off"}, {"shared_buffers": "64MB"}):
        change(server, settings)
    hosts = ["-i", inventory_of(server), "--restart"]
    with lab.start("undo", *hosts) as command:
        eventually(lambda: "64MB" not in server.files()["pgdyno.conf"])
        command.kill()
    eventually(lambda: not lab.processes("ansible"))
    assert "The undo that was cut short is complete" in lab.run("undo", *hosts).stdout
    assert server.values("jit", "shared_buffers") == {"jit": "off", "shared_buffers": "128MB"}
    lab.run("undo", *hosts)
    assert server.values("jit") == {"jit": "on"}
