import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import eigenspike as es

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_table_of_one_process(tmp_path):
    truth, path = es.Model([1], 4, es.laws.Uniform()), tmp_path / "sweep.csv"
    call = {"over": {"snr": range(2, 10)}, "method": "spectral", "n": 50, "trials": 130}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **local) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        processes = client.run(os.getpid)
        running = background.submit(es.sweep, truth, executor=client, out=path, **call)
        while not running.done() and not (path.exists() and path.read_text().count("\n") > 1):
            time.sleep(0.002)
        busy = max(client.processing().items(), key=lambda item: len(item[1]))[0]
        os.kill(processes[busy], signal.SIGTERM)
        assert not running.done()
        table = running.result(timeout=120)
    pd.testing.assert_frame_equal(table, es.sweep(truth, **call), check_exact=True)
