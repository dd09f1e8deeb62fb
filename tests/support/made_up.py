"""Results with a known truth, for testing what is concluded from them."""

import itertools
import random

from pgdyno.advice.verdicts import advise
from pgdyno.importing.options import Options
from pgdyno.matrix.matrix import FIRST_AUTO_REPEATS
from pgdyno.model.conditions import conditions_of
from pgdyno.model.records import Goal, Trial
from pgdyno.strategies.repeats import still_running

IDS = itertools.count(1)


def made_up(levels, noise=0.002, repeats=5, seed=1, metric="tps", factors=None, setups=None, also=None, **fields):
    """There is 10% drift between repeats. `also` has further metrics for each level, free of noise.

    `noise` is a deviation, or a function of a random generator and the level's number that gives a factor.
    """
    generator = random.Random(seed)
    disturb = noise if callable(noise) else lambda own, _: own.lognormvariate(0, noise)
    trials = []
    for repeat in range(1, repeats + 1):
        drift = generator.lognormvariate(0, 0.1)
        for number, level in enumerate(levels):
            metrics = {metric: level * drift * disturb(generator, number), **(also[number] if also else {})}
            labels = factors[number] if factors else {"settings.x": number}
            setup = setups[number] if setups else {}
            trials.append(Trial(next(IDS), repeat, number, labels, "done", metrics=metrics, setup=setup, **fields))
    return trials


def advice(trials, **goal):
    (condition,) = conditions_of(trials)
    return advise(condition, Goal(**goal))


def stored(store, name, trials, **goal):
    """Stores them as an import does."""
    from pgdyno.importing import pipeline
    from pgdyno.results.results_csv import write_results

    file = store.home / f"{name}.csv"
    file.write_text(write_results(trials, Goal(**goal)))
    pipeline.import_paths(store, [file], Options(name=name))
    return store.experiments.find(name)


def raced(levels, seed, most_trials):
    """As `repeats: auto` runs it. Gives the advice, and the number of trials that it took."""
    everything = made_up(levels, 0.05, most_trials // 2, seed)
    trials = everything[: len(levels) * FIRST_AUTO_REPEATS]
    while True:
        found, repeat = advice(trials), trials[-1].repeat + 1
        running = {each.number for each in still_running(found)}
        if not running or len(trials) + len(running) > most_trials:
            return found, len(trials)
        trials += [trial for trial in everything if trial.repeat == repeat and trial.combination in running]
