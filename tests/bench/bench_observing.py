"""Measures how much the lab's logs and collectors slow a read-only load. It needs root and an idle machine."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import time

from bench_cost import READS, SERVER_USER, Bare

from lab import Lab
from pgdyno.advice.blocks import Blocked
from pgdyno.advice.effects import Scale
from pgdyno.matrix.pairing import TURN_S
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno_agent.cluster.database import DATABASE, SUPERUSER
from pgdyno_agent.collecting.profile import MOST_HERTZ, recording
from pgdyno_agent.collecting.waits import EVERY_S, LOOK

REPEATS, SECONDS = int(os.environ.get("REPEATS", 16)), 5
LOGS = {"bare": [], "--log": ["--log"], "histograms": ["--log", "--log-histogram=0"], "profile": [], "waits": []}
COLLECTORS = ("nothing", "statements")


def against_the_first(sides, observed):
    model = Blocked(observed, 0, Scale(higher_is_better=True))
    for number, side in list(enumerate(sides))[1:]:
        effect = model.effect(number, 0, 1)
        low, high = effect.at_one_look(1).interval_pct
        yield f"{side} against {sides[0]}: {effect.gain_pct:+.2f}% ({low:+.2f} to {high:+.2f})"


@contextlib.contextmanager
def switchable_perf(lab):
    """Yields a function that turns the recording on or off. perf watches whole CPUs, so it must rest between turns."""
    (commands, to_perf), (from_perf, answers) = os.pipe(), os.pipe()
    output = f"/dev/shm/{lab.folder.name}.data"
    command = [*recording(MOST_HERTZ, output), "--all-cpus", "--delay=-1", f"--control=fd:{commands},{answers}"]

    def switch(word):
        os.write(to_perf, f"{word}\n".encode())
        os.read(from_perf, 16)

    with subprocess.Popen(command, pass_fds=(commands, answers), stderr=subprocess.DEVNULL) as perf:
        try:
            yield switch
        finally:
            perf.send_signal(signal.SIGINT)
    os.unlink(output)


def rates_in_turns(bare, switch_perf, look):
    """One pgbench for each side, against one server. All but one are stopped at any moment."""
    clients, awake_s = {}, dict.fromkeys(LOGS, 0.0)
    for side in random.sample(list(LOGS), len(LOGS)):
        command = [bare.bindir / "pgbench", *map(str, bare.load(*LOGS[side]))]
        began = time.monotonic()
        clients[side] = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=bare.copy, **SERVER_USER)
        time.sleep(TURN_S)
        clients[side].send_signal(signal.SIGSTOP)
        awake_s[side] += time.monotonic() - began
    for turn in range(round(SECONDS / TURN_S)):
        for side in random.sample(list(LOGS), len(LOGS)):
            switch_perf("enable" if side == "profile" else "disable")
            began = time.monotonic()
            clients[side].send_signal(signal.SIGCONT)
            if side == "waits" and turn % round(EVERY_S / TURN_S) == 0:
                time.sleep(random.random() * TURN_S / 2)
                look()
            time.sleep(max(0, began + TURN_S - time.monotonic()))
            clients[side].send_signal(signal.SIGSTOP)
            awake_s[side] += time.monotonic() - began
    for side in LOGS:
        clients[side].send_signal(signal.SIGALRM)
        clients[side].send_signal(signal.SIGCONT)
        yield int(re.search(r"processed: (\d+)", clients[side].communicate()[0])[1]) / awake_s[side]


def on_one_server(lab):
    bare, observed = Bare(lab, workload=READS | {"duration": 1000}), []
    psql = [bare.bindir / "psql", "-qAt", "-h", bare.copy, "-U", SUPERUSER, DATABASE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with bare.serving(), subprocess.Popen(psql, **pipes, **SERVER_USER) as session:

        def ask(sql="EXECUTE look"):
            print(f"{sql};", file=session.stdin, flush=True)
            return json.loads(session.stdout.readline())

        ask(LOOK.format(lab=0))
        for repeat in range(REPEATS):
            with switchable_perf(lab) as switch:
                observed += [(repeat, side, rate) for side, rate in enumerate(rates_in_turns(bare, switch, ask))]
    yield f"bare pgbench: {observed[0][2]:,.0f} tps"
    yield from against_the_first(list(LOGS), observed)


def statements(lab):
    """This takes two servers. A matrix gives all its configurations the same collectors, so the plan is edited."""
    workload = READS | {"scale": 2, "duration": SECONDS}
    vary = {"settings.gin_fuzzy_search_limit": [1, 2]}  # Nothing reads it.
    matrix = lab.matrix(workload=workload, vary=vary, paired=True, repeats=REPEATS)
    plan = lab.write("plan.json", lab.run("plan", matrix, "--json").stdout)
    lab.playbook("provision", pgdyno_plan=plan)
    specs, observed = json.loads(plan.read_text())["trials"], []
    for repeat in range(REPEATS):
        sides = zip(specs[2 * repeat : 2 * repeat + 2], random.sample(COLLECTORS, 2), strict=True)
        group = {side: spec | {"collect": [side] * (side != "nothing")} for spec, side in sides}
        lead, *partners = group.values()
        bundles = lab.folder / "bundles"
        given = {"pgdyno_trial_spec": lead, "pgdyno_trial_partners": partners}
        lab.playbook("trial", pgdyno_plan=plan, pgdyno_bundles=bundles, **given)
        for side, spec in group.items():
            bundle = read_bundle(bundles / "local" / spec["key"])
            assert side == "nothing" or side in bundle.parts["collected"]
            observed.append((repeat, COLLECTORS.index(side), result_of(bundle).metrics["tps"]))
    yield from against_the_first(COLLECTORS, observed)


if __name__ == "__main__":
    for benchmark in (on_one_server, statements):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab()) as made:
                print(*benchmark(made), sep="\n", flush=True)
