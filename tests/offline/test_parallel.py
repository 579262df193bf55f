import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing import forkserver

import pytest
from dask import config
from distributed import LocalCluster

import edge
from edge.errors import EdgeError, UsageError
from edge.offline import parallel
from edge.offline.parallel import parallel_map
from edge.study.datasets.dataset import load_dataset
from edge.study.work import plan_work
from tests.support.in_process import edge_here
from tests.support.media import gliding, json_lines, write_video
from tests.support.study_takes import tables, write_study


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "memory_limit": 0}
    # The tests kill workers, and each new one would spend seconds on these imports.
    forkserver.set_forkserver_preload(
        ["distributed", "sklearn.svm", "edge.study.allaert.experiments", "edge.offline.analysis"]
    )
    forkserver.ensure_running()
    chosen = {"scheduler.allowed-failures": 1, "worker.multiprocessing-method": "forkserver"}
    with (
        config.set({f"distributed.{name}": value for name, value in chosen.items()}),
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as running,
    ):
        yield running


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_errors_keep_their_type(jobs):
    def square(number):
        if number < 0:
            raise UsageError("negative")
        time.sleep(0.02 * (number % 2))
        return number**2

    assert list(parallel_map(square, range(9), jobs)) == [number**2 for number in range(9)]
    with pytest.raises(UsageError, match="negative"):
        list(parallel_map(square, [1, -1], jobs))


def test_analyze_on_a_cluster_gives_the_same_rows(cluster, tmp_path, portrait, monkeypatch):
    for number in range(3):
        write_video(tmp_path / f"in/{number}.mp4", gliding(portrait, 3 + number))
    monkeypatch.chdir(tmp_path)
    done = edge_here("analyze", "in", "--scheduler", cluster.scheduler_address)
    assert json_lines(done.stdout) == list(edge.analyze("in"))
    assert os.listdir(tmp_path) == ["in"]


def test_a_study_agrees_in_one_process_on_all_cores_and_on_a_cluster_that_loses_a_worker(
    cluster, tmp_path, portrait
):
    takes = load_dataset(write_study(tmp_path / "takes", portrait))[:8]
    expected = tables(takes, plan_work(tmp_path / "alone", jobs=1))
    assert tables(takes, plan_work(tmp_path / "cores", jobs=2)) == expected
    with ThreadPoolExecutor() as thread:
        running = thread.submit(
            tables, takes, plan_work(tmp_path / "dask", scheduler=cluster.scheduler_address)
        )
        while not (running.done() or list(tmp_path.glob("dask/[!.]*.crops"))):
            time.sleep(0.01)
        assert not running.done()
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert running.result() == expected


def test_a_dead_process_is_a_clear_error():
    with pytest.raises(EdgeError, match="worker process died"):
        list(parallel_map(os._exit, [1, 1], 2))


def test_a_worker_killed_midway_loses_nothing(cluster, tmp_path):
    def square(victim, number):
        if number == 5 and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2, os.getpid()

    work = partial(square, tmp_path / "victim")
    squares, processes = zip(*parallel_map(work, range(20), 1, cluster.scheduler_address), strict=True)
    assert squares == tuple(number**2 for number in range(20))
    assert processes[5] not in (os.getpid(), int((tmp_path / "victim").read_text()))


def test_an_item_that_kills_every_worker_is_a_clear_error(cluster):
    with pytest.raises(EdgeError, match="killed every Dask worker"):
        list(parallel_map(os._exit, [1], 1, cluster.scheduler_address))


def test_a_scheduler_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(EdgeError, match="No Dask scheduler answers"):
            list(parallel_map(abs, [1], 1, f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))
