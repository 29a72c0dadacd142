import sys

import pytest

from eigenspike import limits

V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw,nsdelegate"


@pytest.mark.skipif(sys.platform == "win32", reason="memory is not checked there")
@pytest.mark.parametrize(
    ("group", "root", "kind", "stated"),
    [
        ("0::/slurm/job_7/step_0", "/", V2, {"slurm/job_7/step_0": "max", "slurm/job_7": 5000, "slurm/job_8": 10}),
        ("0::/", "/", V2, {".": 5000}),
        ("5:cpu:/small\n4:memory:/job/task", "/", V1, {"job/task": 2**63 - 4096, "job": 5000, "small": 10}),
        ("4:memory:/docker/f00/unit", "/docker/f00", V1, {".": 9000, "unit": 5000}),
    ],
)
def test_the_least_limit_on_the_way_up_from_the_processs_group_counts(tmp_path, monkeypatch, group, root, kind, stated):
    for folder, limit in stated.items():
        (tmp_path / "groups" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "groups" / folder / ("memory.max" if kind == V2 else "memory.limit_in_bytes")).write_text(
            f"{limit}\n"
        )
    (tmp_path / "cgroup").write_text(group + "\n")
    (tmp_path / "mountinfo").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/a rw\n9 1 0:9 {root} {tmp_path}/groups rw shared:4 - {kind}\n"
    )
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    assert limits.memory_allowed() == 5000


def test_a_system_with_no_groups_allows_its_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_PROCESS", tmp_path / "absent")
    assert limits.memory_allowed() > 2**28
