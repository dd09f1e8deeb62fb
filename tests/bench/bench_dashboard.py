"""Measures the dashboard over HTTP and in Chromium. `make bench` runs it; it needs an otherwise idle machine.

The stored trials are copies of one real trial, with their figures disturbed.
"""

import contextlib
import dataclasses
import itertools
import json
import random
import statistics
import sys
import time
import urllib.request
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pgdyno
from dashboard import BEARER, chromium, drawn, served, tab
from lab import Lab
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno.store.store import Store

ROUNDS = 100
REPEATS = 5
HOURS = 12
VISITS = 7
SPIKES = {777: 5000.0, 21_600: 9000.0, 43_000: 7000.0}
PAGES = {
    "list": "/?page={page}",
    "search": "/?q=commit_delay&state=done",
    "experiment": "/experiments/{experiment}?sort=-tps",
    "recommendation": "/experiments/{experiment}/recommendation",
    "trial": "/trials/{trial}",
    "compare": "/compare?trial={trial}&trial=1",
    "hosts": "/hosts",
    "launch": "/launch?from={experiment}",
}


def fetch(address, body=None):
    with urllib.request.urlopen(urllib.request.Request(address, body, BEARER)) as answer:
        return answer.read()


def timed(address):
    began = time.perf_counter()
    fetch(address)
    return 1000 * (time.perf_counter() - began)


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


def fill(lab, seed, experiments, trials_each, **details):
    result, host = seed
    noise, ids = random.Random(1), itertools.count()
    levels = {"settings.commit_delay": list(range(trials_each // REPEATS // 4 or 1)), "workload.clients": [2, 8]}
    matrix = lab.matrix(vary=levels | {"settings.geqo": ["on", "off"]}, repeats=REPEATS).read_bytes()
    plan = pgdyno.Lab(lab.home).plan(matrix)
    with Store(lab.home) as store, store.transaction():
        for number in range(experiments):
            experiment = store.experiments.add(plan["experiment"] | {"uid": f"u{number}"}, "done", "grid", "lab.yml")
            store.experiments.save_plan(experiment.id, matrix, plan | {"trials": []})
            store.experiments.add_host(experiment.id, host)
            for spec in plan["trials"][:trials_each]:
                gain = 1.2 if spec["settings"]["geqo"] == "off" else 1
                metrics = {name: value * gain * noise.lognormvariate(0, 0.03) for name, value in result.metrics.items()}
                own = {"bundle_id": str(next(ids)), "metrics": metrics, "details": result.details | details}
                trial = store.trials.append(experiment.id, spec, host.kind, host.name)
                store.trials.record(trial, dataclasses.replace(result, **own), lab.home / "none")


def page_times(seed, shapes):
    """Two fresh servers are asked in turn, for experiments and trials at random. First visits count,
    once the servers have read ahead.
    """
    chance, times = random.Random(1), defaultdict(list)
    with contextlib.ExitStack() as stack:
        labs = [stack.enter_context(contextlib.closing(Lab())) for _ in shapes]
        for lab, shape in zip(labs, shapes, strict=True):
            fill(lab, seed, *shape)
        addresses = [stack.enter_context(served(lab)) for lab in labs]
        wait_s = sum(timed(f"{address}/api/v1/experiments?per_page=1000") for address in addresses) / 1000
        yield f"  the larger server had every headline {wait_s:.1f} s after its start"
        for _, (name, path), (address, (count, each)) in itertools.product(
            range(ROUNDS), PAGES.items(), list(zip(addresses, shapes, strict=True))
        ):
            picks = {"experiment": count, "trial": count * each, "page": -(-count // 25)}
            times[name, address].append(
                timed(address + path.format(**{k: chance.randint(1, n) for k, n in picks.items()}))
            )
    for name in PAGES:
        few, many = (times[name, address] for address in addresses)
        yield (
            f"  {name:15} p95 {p95(few):5.1f} and {p95(many):5.1f} ms, ratio {p95(many) / p95(few):.2f};"
            f" slowest {max(many):.0f} ms"
        )


def many_experiments(seed):
    yield "1,000 and 10,000 trials, in experiments of 40 (targets: p95 under 200 ms, ratio at most 2)"
    yield from page_times(seed, [(25, 40), (250, 40)])


def first_list(seed):
    """Before the first start, no headline has ever been worked out."""
    with contextlib.closing(Lab()) as lab:
        fill(lab, seed, 250, 40)
        for case in ("the first start", "a later start"):
            times = []
            for _ in range(REPEATS):
                for file in lab.home.glob("experiments/*/.headline.json") if "first" in case else ():
                    file.unlink()
                began = time.perf_counter()
                with served(lab) as address:
                    times.append(
                        (time.perf_counter() - began, timed(f"{address}/api/v1/experiments?per_page=250") / 1000)
                    )
            starting, listing = map(statistics.median, zip(*times, strict=True))
            yield f"{case} takes {starting:.1f} s, and the first list of 250 experiments {listing:.2f} s (target: 1)"


def one_experiment(seed):
    yield "1,000 and 10,000 trials, all in one experiment (the same targets)"
    yield from page_times(seed, [(1, 1000), (1, 10_000)])


def long_trial(seed):
    noise, seconds = random.Random(1), range(HOURS * 3600)
    series = {
        name: [round((column[-2] or 1) * noise.lognormvariate(0, 0.2), 3) for _ in seconds]
        for name, column in seed[0].details["series"].items()
    }
    series |= {"second": list(seconds), "max_ms": [SPIKES.get(s, ms) for s, ms in enumerate(series["max_ms"])]}
    checkpoints = [{"start": start, "cause": "time", "write_s": 270, "sync_s": 1} for start in seconds[::300]]
    with contextlib.closing(Lab()) as lab:
        fill(lab, seed, 2 * VISITS, 1, series=series, checkpoints=checkpoints)
        with served(lab) as address, chromium() as browser:
            for arrival, trials in (
                ("with an empty cache", range(1, VISITS + 1)),
                ("from its experiment", range(VISITS + 1, 2 * VISITS + 1)),
            ):
                times = []
                for trial in trials:
                    with tab(browser, address) as page:
                        if trial > VISITS:
                            page.goto(f"/experiments/{trial}", wait_until="networkidle")
                        page.goto(f"/trials/{trial}")
                        times.append(int(page.locator("#timeline[data-drawn]").get_attribute("data-drawn")))
                        kept = SPIKES.items() & {(int(p["x"]), p["y"]) for p in drawn(page, "timeline")[1][0]}
                yield (
                    f"a {HOURS}-hour trial, from navigation to drawn, {arrival}: median {statistics.median(times)} ms,"
                    f" slowest {max(times)} ms (target: under 1,000); {len(kept)} of {len(SPIKES)} spikes drawn"
                )


def readers(_):
    paths = [path.format(page=1, experiment=1, trial=2) for path in PAGES.values()]
    paths += [f"/api/v1/experiments/1{part}" for part in ("", "/progress", "/logs/ansible", "/recommendations")]
    with contextlib.closing(Lab()) as lab, served(lab) as address:
        matrix = lab.matrix(vary={"settings.geqo": ["on", "off"]}, repeats=3)
        fetch(f"{address}/api/v1/experiments", matrix.read_bytes())
        deadline = time.monotonic() + 900

        def state():
            return json.loads(fetch(f"{address}/api/v1/experiments/1/progress"))["state"]

        def read(_):
            outcomes = Counter()
            while state() in ("queued", "running") and time.monotonic() < deadline:
                for path in paths:
                    try:
                        outcomes["answers"] += bool(fetch(address + path))
                    except OSError:
                        outcomes["errors"] += 1
                    time.sleep(0.1)
            return outcomes

        with ThreadPoolExecutor(20) as pool:
            total = sum(pool.map(read, range(20)), Counter())
        yield f"20 readers while a matrix ran to {state()}: {total['answers']:,} answers, {total['errors']} errors"


def real_trial():
    with contextlib.closing(Lab()) as lab:
        (trial,) = lab.json("run", lab.matrix(workload={"scale": 1, "clients": 2, "duration": "5s"}))["trials"]
        with Store(lab.home) as store:
            return result_of(read_bundle(lab.home / trial["bundle"])), store.experiments.hosts(1)[trial["host"]]


if __name__ == "__main__":
    measured = real_trial()
    for benchmark in (many_experiments, first_list, one_experiment, long_trial, readers):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            print(*benchmark(measured), sep="\n", flush=True)
