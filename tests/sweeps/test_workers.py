import os
import subprocess
import sys

import pytest

SWEEP = """if True:
    import time
    from eigenspike.sweeps import workers

    def work(job):
        print("working", flush=True)
        time.sleep(60)

    workers.cpu_count = lambda: 2
    list(workers.on_cores(work, [0, 1], seconds=100, memory=0))"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_workers_end_when_their_sweep_is_terminated():
    with subprocess.Popen([sys.executable, "-c", SWEEP], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sweep:
        assert b"working" in sweep.stdout.readline()
        sweep.terminate()
        sweep.communicate(timeout=20)  # The pipe closes only when the last worker, which shares it, has ended.
    assert sweep.returncode == -15
