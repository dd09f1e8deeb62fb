"""A seeded state machine: applies, undos, kills, full disks and other people's edits, against a real server."""

import collections
import contextlib
import random
import re
import shutil
import subprocess

import pytest

from changing import CANNOT_START, change
from servers import Server

pytestmark = pytest.mark.root
BASE = {"work_mem": "4MB", "jit": "on", "shared_buffers": "128MB", "max_connections": "100"}
VALUES = {"work_mem": ["5MB", "6MB"], "jit": ["off"], "shared_buffers": ["32MB", "48MB"], "max_connections": ["60"]}
HARMFUL = [CANNOT_START, {"session_preload_libraries": "absent"}, {"min_wal_size": "2MB"}, {"ssl": "on"}]
THEIRS = {"max_files_per_process": ["900", "800"], "commit_siblings": ["7", "8"]}
TYPO = "local all all trusty\n"
FILL = (
    "import subprocess; subprocess.run('cat /dev/zero > {}/fill', shell=True, capture_output=True); raise OSError('x')"
)


class SmallDisk(Server):
    """Its configuration lies on a filesystem of its own, as in /etc."""

    def create(self):
        super().create()
        self.config = self.folder / "etc"
        self.config.mkdir()
        subprocess.run(["mount", "--types=tmpfs", "--options=size=1M", "tmpfs", self.config], check=True)
        self.account.hand_over(shutil.move(self.data / "postgresql.conf", self.config))
        self.append(f"data_directory = '{self.data}'\nfsync = off")
        self.append("\n".join(f"{kind}_file = '{self.data}/pg_{kind}.conf'" for kind in ("hba", "ident")))

    def control(self, action, *options):
        self.run("pg_ctl", action, "-D", self.config, "-l", "log", *options)

    def close(self):
        super().close()
        subprocess.run(["umount", "--lazy", self.config], check=True)


class World:
    """`standing` is the model: the changes that the server should have, oldest first."""

    def __init__(self, server, seed):
        self.server, self.random, self.seen = server, random.Random(seed), collections.Counter()
        self.standing, self.has_typo, self.is_full = [], False, False

    @contextlib.contextmanager
    def a_run(self):
        """No run restarts the server unless it may, and none brings in what others have left waiting."""
        restart, started, theirs = self.random.random() < 0.5, self.server.started, self.server.values(*THEIRS)
        options = {"restart": restart}
        fault = self.random.choice([None, None, "kill", "kill", "full"])
        if fault == "kill":
            options["at"] = self.random.randint(1, 7)
        elif fault == "full":
            options["then"] = FILL.format(self.server.config)
        yield options
        self.is_full = (self.server.config / "fill").exists()
        assert restart or self.server.started == started
        assert self.server.values(*THEIRS) == theirs

    def note(self, action, done):
        self.seen[action, "killed" if not done else "failed" if done["error"] else "done"] += 1

    def recorded(self):
        """Also puts right what a killed run has left, as the next command would."""
        report = change(self.server, action="report", restart=False)
        return [each["settings"] for each in report["changes"] if not each["undone"]]

    def apply(self):
        names = self.random.sample(list(VALUES), self.random.randint(1, 2))
        settings = {name: self.random.choice(VALUES[name]) for name in names}
        is_harmful = self.random.random() < 0.15
        settings |= self.random.choice(HARMFUL) if is_harmful else {}
        after = self.standing + [settings] * (not settings.items() <= self.wanted().items())
        with self.a_run() as options:
            self.note("apply", done := change(self.server, settings, **options))
            allowed = [self.standing, after] if not done else [self.standing] if done["error"] else [after]
            self.standing = self.recorded()
        assert self.standing in allowed
        assert not (is_harmful and settings in self.standing)

    def undo(self):
        """One that is killed is run again, and the two together take back one change at most."""
        request = f"request {self.random.random()}"
        with self.a_run() as options:
            waits = options["restart"] and change(self.server, action="report", check=True)["undo_waits"]
            self.note("undo", done := change(self.server, action="undo", request=request, **options))
            if not done or not done["error"]:
                done = change(self.server, action="undo", request=request, restart=options["restart"])
            expected = self.standing if done["error"] or waits else self.standing[:-1]
            self.standing = self.recorded()
        assert self.standing == expected, done["error"]

    def somebody_edits(self):
        name = self.random.choice(list(THEIRS))
        edit = self.random.choice([f"RESET {name}", *(f"SET {name} = {value}" for value in THEIRS[name])])
        self.server.sql(f"ALTER SYSTEM {edit}")

    def somebody_mistypes(self):
        with (self.server.data / "pg_hba.conf").open("a") as file:
            file.write(TYPO)
        self.has_typo = True

    def disk_fills(self):
        subprocess.run(f"cat /dev/zero > {self.server.config}/fill", shell=True, capture_output=True)
        self.is_full = True

    def somebody_restarts(self):
        """What pgdyno has left must start, and must then be in force."""
        (hba := self.server.data / "pg_hba.conf").write_text(hba.read_text().replace(TYPO, ""))
        (self.server.config / "fill").unlink(missing_ok=True)
        self.has_typo = self.is_full = False
        held = self.held()
        self.server.control("restart")
        assert self.server.values(*BASE) == BASE | self.wanted() | held

    def held(self):
        """A rollback starts the server as it last ran, also where an earlier change was waiting for a restart."""
        text = self.server.files().get("pgdyno.conf", "")
        return {name: self.server.values(name)[name] for name in re.findall(r"^(\w+) = .*# held", text, re.MULTILINE)}

    def wanted(self):
        return {name: value for each in self.standing for name, value in each.items()}

    def check(self):
        report, running = change(self.server, action="report", check=True), self.server.values(*BASE)
        held, warned = self.held(), {text.partition(" is held at ")[0] for text in report["warnings"]}
        assert (report["up"], warned, list(self.server.config.glob(".*"))) == (True, set(held), [])
        assert report["settings"].items() <= running.items()
        assert {name for name in BASE if running[name] != (BASE | self.wanted() | held)[name]} == set(report["waiting"])

    def step(self):
        is_troubled = self.has_typo or self.is_full
        steps = [self.apply, self.undo, self.somebody_restarts, self.somebody_edits, self.somebody_mistypes]
        self.random.choices([*steps, self.disk_fills], [8, 6, 12 if is_troubled else 3, 1, 0.7, 0.7])[0]()
        self.check()


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 30), *(pytest.param(seed, 100, marks=pytest.mark.slow) for seed in (2, 3))]
)
def test_the_server_stays_up_would_start_again_and_has_what_applied_says(servers, seed, steps):
    world = World(servers(kind=SmallDisk), seed)
    for _ in range(steps):
        world.step()
    world.somebody_restarts()
    assert {outcome for _, outcome in world.seen} == {"done", "failed", "killed"}, world.seen
