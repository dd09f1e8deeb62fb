"""Replays the tuner's search, and random search, on the recorded results of benchmarks/tune-grid.yml."""

import csv
import math
import random
import statistics

from lab import CHECKOUT
from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS
from pgdyno.tuning import space
from pgdyno.tuning.scores import OUT_OF_BOUNDS
from pgdyno.tuning.search import Observation, Search

RECORD = CHECKOUT / "benchmarks" / "recorded" / "tune-grid.csv"
UNITS = {"checkpointer_write_delay": "ms", "checkpoint_flush_after": "8kB"}
# The grid does not hold `steady`, which a real search starts from. This is its nearest point.
STARTING_RULE = {
    "checkpoint_write_method": "sync",
    "checkpoint_write_combine_limit": "128",
    "checkpointer_write_delay": "10ms",
}
SEEDS, CHANCE_SEEDS, BUDGETS, CLOSE = range(100), range(5000), (10, 20, 30), math.log(1.1)


def recorded():
    """The space, and each point's score."""
    with RECORD.open(newline="") as file:
        rows = list(csv.DictReader(file))
    points = [{key.partition(".")[2]: row[key] for key in row if key.startswith("settings.")} for row in rows]
    kinds = {
        name: {"type": "enum" if name.endswith("method") else "real", "unit": UNITS.get(name)} for name in points[0]
    }
    dimensions = [space.dimension(n, [point[n] for point in points], points[0][n], kind) for n, kind in kinds.items()]

    def score(row):
        unfit = float(row["checkpoints"]) < LEAST_CHECKPOINTS or "rate_not_kept" in row.get("warnings", "")
        return math.log(float(row["p99_ms"])) + OUT_OF_BOUNDS * unfit

    return dimensions, {tuple(point.values()): score(row) for point, row in zip(points, rows, strict=True)}


def searched(dimensions, scores, budget, seed, starts):
    search, seen = Search(dimensions, budget, seed, starts), []
    point = space.project(dimensions, {})
    while point is not None:
        seen.append(Observation(point, scores[tuple(point.values())]))
        point = search.next_point(seen)
    return scores[tuple(search.winner(seen, math.log(1.03)).values())]


def by_chance(scores, budget, seed):
    baseline, *others = scores.values()
    return min(baseline, *random.Random(seed).sample(others, budget - 1))


def landscape(seed):
    """Twelve settings of four levels. Three matter, each with a best level, and two of those interact."""
    generator = random.Random(seed)
    kind = {"type": "real", "unit": "kB"}
    dimensions = [space.dimension(f"s{n}", ["64kB", "128kB", "256kB", "512kB"], "128kB", kind) for n in range(12)]
    mattering = [
        (each, generator.randrange(4), generator.uniform(0.1, 0.4)) for each in generator.sample(dimensions, 3)
    ]

    def loss(point):
        parts = [weight * abs(each.levels.index(point[each.name]) - best) / 3 for each, best, weight in mattering]
        return sum(parts) + 3 * parts[0] * parts[1]

    return dimensions, loss, lambda point: loss(point) + generator.gauss(0, 0.03)


def losses_on_a_landscape(budget, seed):
    """The true loss of the search's winner, and of the best-looking of as many random points."""
    dimensions, loss, measure = landscape(seed)
    search, seen, generator = Search(dimensions, budget, seed, []), [], random.Random(-seed)
    point = baseline = space.project(dimensions, {})
    while point is not None:
        seen.append(Observation(point, measure(point)))
        point = search.next_point(seen)
    drawn = [{each.name: generator.choice(each.levels) for each in dimensions} for _ in range(budget - 1)]
    return loss(search.winner(seen, math.log(1.03))), loss(min([baseline, *drawn], key=measure))


if __name__ == "__main__":
    for budget in BUDGETS[:2]:
        own, chance = zip(*(losses_on_a_landscape(budget, seed) for seed in range(300)), strict=True)
        leads = [theirs - ours for ours, theirs in zip(own, chance, strict=True)]
        print(
            f"{budget} trials on made-up landscapes: {statistics.fmean(own):.1%} from the best, against random "
            f"search's {statistics.fmean(chance):.1%} (the lead is ±{1.96 * statistics.stdev(leads) / 300**0.5:.1%})"
        )
    dimensions, scores = recorded()
    best, rule = min(scores.values()), space.project(dimensions, STARTING_RULE)
    near = sum(score <= best + CLOSE for score in scores.values())
    print(f"{len(scores)} points; the best has a p99 of {math.exp(best):.1f} ms, and {near} are within 10% of it")
    for budget in BUDGETS:
        for name, found in {
            "the search": [searched(dimensions, scores, budget, seed, [rule]) for seed in SEEDS],
            "without its starting rule": [searched(dimensions, scores, budget, seed, []) for seed in SEEDS],
            "random search": [by_chance(scores, budget, seed) for seed in CHANCE_SEEDS],
        }.items():
            within = statistics.fmean(score <= best + CLOSE for score in found)
            excess = math.expm1(statistics.median(found) - best)
            print(
                f"{budget} trials, {name}: within 10% for {within:.0%} of the seeds; median {excess:+.1%}", flush=True
            )
