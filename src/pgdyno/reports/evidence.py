"""A report's charts and tables of figures."""

import dataclasses
from collections.abc import Iterator

from pgdyno.advice import advising
from pgdyno.advice.blind_spots import kept_rate
from pgdyno.advice.effects import Effect
from pgdyno.advice.remarks import stated
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice
from pgdyno.errors import BadInput
from pgdyno.model.factors import describe_factors, short_key
from pgdyno.model.metrics import Metric
from pgdyno.model.rates import held_limits
from pgdyno.model.records import Experiment, median_trial
from pgdyno.model.setups import Details
from pgdyno.reports import charts
from pgdyno.reports.document import Chart, Heading, Paragraph, Part, Table
from pgdyno.reports.notes import Notes, Published
from pgdyno.store.store import Store
from pgdyno.workloads.registry import METRICS

MOST_RATE_LINES, AGAINST = 8, "Against the baseline (95% interval)"
USUAL_METRICS = ("tps", "p99_ms", "max_ms")
MOST_CONDITIONS, MOST_ROWS, MOST_TIMELINES = 12, 24, 2


def _label(row: Row) -> str:
    own = str(row.choices["variant"]) if list(row.choices) == ["variant"] else describe_factors(row.choices)
    return charts.tagged(own or "as it is")


def _marked(row: Row, advice: Advice) -> str:
    """By the experiment's own goal, whichever metric is shown."""
    own = next((each for each in advice.rows if each.configuration.number == row.configuration.number), row)
    if own.excluded:
        return f"{_label(row)} (excluded: {own.excluded[0]})"
    return f"{_label(row)} (advised)" if own is advice.chosen and advice.verdict != "inconclusive" else _label(row)


def _gain(effect: Effect | None, metric: Metric, is_baseline: bool = False) -> str:
    said = stated(effect, metric)
    interval = f" ({said['interval_in_words']})" if said["interval_in_words"] else ""
    return "baseline" if is_baseline else f"{said['in_words'] or '-'}{interval}"


def _mean(row: Row, metric: Metric) -> str:
    if row.typical is None:
        return "not measured"
    unkept = metric.is_latency and not all(map(kept_rate, row.configuration.measured))
    return metric.format(row.typical) + " (rate not kept)" * unkept


def _shown(advice: Advice) -> list[Row]:
    baseline, *others = advice.rows
    # Percentages of next to nothing would only mislead.
    if baseline.mean and 0 in baseline.configuration.values(advice.metric.name):
        others = [dataclasses.replace(row, effect=None) for row in others]
    best = {id(row) for row in sorted(others, key=lambda row: -row.rank)[:MOST_ROWS]}
    return [baseline, *(row for row in others if id(row) in best)]


def evidence(store: Store, experiment: Experiment, advice: list[Advice], notes: Notes) -> Iterator[Part]:
    if len(advice) > MOST_CONDITIONS or any(len(each.rows) > MOST_ROWS + 1 for each in advice):
        yield Paragraph(
            f"At most {MOST_CONDITIONS} conditions are shown, each with its {MOST_ROWS} best configurations."
        )
    # Throughput says nothing that the time of a counted load has not.
    others = [n for n in notes.metrics or USUAL_METRICS if (experiment.goal.objective, n) != ("elapsed_s", "tps")]
    others = [] if held_limits(experiment.goal) else others  # Each trial ran at a rate of its own.
    for name in dict.fromkeys([experiment.goal.objective, *others]):
        own = (
            advice if name == experiment.goal.objective else advising.advice_for(store, experiment, {"objective": name})
        )
        if measured := [
            both for both in zip(own, advice, strict=True) if any(row.mean is not None for row in both[0].rows)
        ]:
            yield from _of_metric(measured[:MOST_CONDITIONS], METRICS[name])
    for each in advice[:MOST_CONDITIONS]:
        yield from _scripts(each)
        yield from _rates(store, each)
    for each in advice[-MOST_TIMELINES:]:
        yield from _timeline(store, each)


def _of_metric(advice: list[tuple[Advice, Advice]], metric: Metric) -> Iterator[Part]:
    groups, rows = dict[str, list[charts.Entry]](), []
    for each, by_the_goal in advice:
        given, shown = charts.tagged(describe_factors(each.condition.given)), _shown(each)
        for row in shown:
            gain, values = stated(row.effect, metric), row.configuration.values(metric.name)
            groups.setdefault(given, []).append(
                charts.Entry(_label(row), values, gain["gain_pct"], gain["interval_pct"])
            )
            figures = [_mean(row, metric), _gain(row.effect, metric, row is shown[0])]
            rows.append([given, _marked(row, by_the_goal), str(len(row.configuration.measured)), *figures])
    skipped = 0 if any(groups) else 1
    yield Heading(3, metric.title[0].upper() + metric.title[1:])
    yield Chart(f"Each trial's {metric.title}, and the gains over the baseline", charts.effects(groups, metric))
    yield Table(
        ["Given", "Configuration", "Trials", advice[0][0].average.capitalize(), AGAINST][skipped:],
        [row[skipped:] for row in rows],
    )


def _scripts(advice: Advice) -> Iterator[Part]:
    if not (advice.scripts and advice.rival):
        return
    given = describe_factors(advice.condition.given)
    yield Heading(3, f"Each script's mean latency with {_label(advice.rival)}{given and ', given '}{given}")
    rows = [
        [each.title, *map(own.metric.format, own.typical), _gain(own.effect, own.metric)]
        for each, own in advice.scripts[:MOST_ROWS]
    ]
    yield Table(["Script", "Baseline", "Changed", AGAINST], rows)


def _rates(store: Store, advice: Advice) -> Iterator[Part]:
    limits = {name: most for name, most in held_limits(advice.goal).items() if METRICS[name].is_latency}
    steps = {
        _label(row): [step for t in row.configuration.measured for step in store.trials.details(t.id).get("rates", [])]
        for row in (_shown(advice)[:MOST_RATE_LINES] if limits else ())
    }
    for name, most in limits.items() if any(steps.values()) else ():
        given = describe_factors(advice.condition.given)
        yield Heading(3, f"The {METRICS[name].title} against the rate{given and ', given '}{given}")
        yield Chart("Each run of the searches for the highest rate", charts.against_rate(steps, METRICS[name], most))


def _timeline(store: Store, advice: Advice) -> Iterator[Part]:
    """The median trial of the baseline, and of the advised configuration or else the one that came closest."""
    others = sorted((row for row in advice.rows[1:] if row.effect), key=lambda row: -row.rank)
    trials = {}
    for row in [advice.rows[0], *([advice.chosen] if advice.verdict == "change" else others[:1])]:
        median = median_trial(row.configuration.measured, advice.metric.name)
        details = store.trials.details(median.id) if median else Details()
        series = details.get("series", {})
        if len(series.get("second", [])) > 2 and "tps" in series and any(series.get("max_ms", [])):
            trials[_label(row)] = details
    if trials and advice.metric.name != "elapsed_s":
        given = describe_factors(advice.condition.given)
        yield Heading(3, f"The median trials, second by second{given and ', given '}{given}")
        yield Chart("Throughput and worst latency in each second, with the checkpoints", charts.timelines(trials))


def published(store: Store, experiments: list[Experiment], notes: Notes) -> Table:
    advice = {
        name: [
            each for experiment in experiments for each in advising.advice_for(store, experiment, {"objective": name})
        ]
        for name in {figure.metric for figure in notes.published}
    }
    rows = [_beside(figure, advice[figure.metric]) for figure in notes.published]
    return Table(["Configuration", "Metric", "Published", "Here", AGAINST], rows)


def _beside(figure: Published, advice: list[Advice]) -> list[str]:
    wanted = {short_key(key.lower()): value.lower() for key, value in figure.where.items()}
    found = [
        (each, row)
        for each in advice
        for row in each.rows
        if wanted.items()
        <= {
            short_key(k): str(v).lower()
            for k, v in (each.condition.workload | each.condition.given | row.choices).items()
        }.items()
    ]
    where = describe_factors(dict(figure.where))
    if len(found) != 1:
        raise BadInput(f"{where or 'an empty where'} picks {len(found)} configurations, and must pick one", "published")
    ((each, row),) = found
    return [
        where,
        each.metric.title,
        figure.figure,
        _mean(row, each.metric),
        _gain(row.effect, each.metric, row is each.rows[0]),
    ]
