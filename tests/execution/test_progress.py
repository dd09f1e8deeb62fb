from made_up import made_up, stored
from pgdyno.execution.progress import progress_of
from pgdyno.store.store import Store
from pgdyno.strategies.strategy import Strategy


def test_a_watcher_has_the_trials_read_again_only_when_one_has_changed(lab, monkeypatch):
    answers = iter([[1.0], [1.0, 1.0]])
    monkeypatch.setattr(Strategy, "still_to_come", lambda _: next(answers))
    with Store(lab.home) as store:
        experiment = stored(store, "watched", made_up([100, 110]))
        store.experiments.set_state(experiment.id, "running")
        assert [progress_of(store, experiment)["total"] for _ in range(3)] == [11, 11, 11]
        store.trials.queue_again(experiment.id, store.trials.of(experiment.id)[0], host=None)
        assert progress_of(store, experiment)["total"] == 12
