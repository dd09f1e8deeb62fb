"""Measures how the advice scales, and how often automatic repeats are right."""

import contextlib
import random
import statistics
import sys

from bench_lab import seconds_and_megabytes

from lab import Lab
from made_up import advice, made_up, raced, stored
from pgdyno.store.store import Store

SEEDS = range(1000)


def measured(lab, *arguments):
    """The whole command's median seconds and peak megabytes, of five runs."""
    runs = [seconds_and_megabytes(lab.command, *arguments, env=lab.env, cwd=lab.folder) for _ in range(5)]
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


def large_sheets(lab):
    generator = random.Random(1)
    for configurations, repeats in ((500, 10), (5000, 10), (500, 100), (10_000, 5), (2, 25_000)):
        rows = [
            f"{repeat},{1000 + number},{1000 * generator.lognormvariate(0.15 * (number == 1), 0.05):.1f}\n"
            for repeat in range(1, repeats + 1)
            for number in range(configurations)
        ]
        name = f"sheet-{configurations}-{repeats}"
        lab.run("import", lab.write(f"{name}.csv", "repeat,settings.work_mem,tps\n" + "".join(rows)))
        yield f"{len(rows):,} rows of {configurations:,} configurations: {measured(lab, 'recommend', name)}"


def many_experiments(lab):
    factors = [{"workload.clients": 4, "settings.work_mem": f"{size}MB"} for size in range(1, 5)]
    with Store(lab.home) as store:
        for seed in range(300):
            stored(store, f"night-{seed}", made_up([100, 101, 102, 103], 0.05, seed=seed, factors=factors))
    yield f"--all over 300 experiments of 20 trials: {measured(lab, 'recommend', 'night-0', '--all')}"


def automatic_repeats(_):
    gain = [100] * 7 + [115]

    def found(advised):
        return statistics.fmean(each.chosen.choices == {"settings.x": 7} for each in advised)

    for repeats in (5, 6):
        share = found(advice(made_up(gain, 0.05, repeats, seed)) for seed in SEEDS)
        yield f"{repeats} fixed repeats find the gain {share:.1%} of the time, with {8 * repeats} trials"
    advised, trials = zip(*(raced(gain, seed, 80) for seed in SEEDS), strict=True)
    yield f"automatic repeats find it {found(advised):.1%} of the time, with {statistics.fmean(trials):.1f} trials"
    for count in (2, 8):
        wrong = statistics.fmean(raced([100] * count, seed, 10 * count)[0].verdict == "change" for seed in SEEDS)
        yield f"with {count} equal configurations, {wrong:.1%} end in `change`"


if __name__ == "__main__":
    for benchmark in (large_sheets, many_experiments, automatic_repeats):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab()) as made:
                for line in benchmark(made):
                    print(line, flush=True)
