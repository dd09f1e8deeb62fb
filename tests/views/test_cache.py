import time
from concurrent.futures import ThreadPoolExecutor

from made_up import made_up, stored
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store


def test_readers_who_ask_at_once_share_one_piece_of_work_until_the_experiment_changes(tmp_path):
    calls = []

    @remembered
    def work(store, experiment):
        calls.append(time.sleep(0.05))
        return len(calls)

    def read(_):
        with Store(tmp_path) as own:
            return work(own, own.experiments.find("a"))

    with Store(tmp_path) as store, ThreadPoolExecutor(4) as pool:
        experiment = stored(store, "a", made_up([1, 2]))
        assert list(pool.map(read, range(4))) == [1] * 4
        store.trials.fail(store.trials.of(experiment.id)[0].id, "broken")
        assert list(pool.map(read, range(4))) == [2] * 4
