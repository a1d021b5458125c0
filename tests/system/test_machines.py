"""Other machines: a cluster's workers, a GPU, and the hub that the backbone comes from."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from distributed import LocalCluster

from treadbase.errors import ModelError, UsageError
from treadbase.networks import runtime
from treadbase.networks.weights import Network, load_network, save_network
from treadbase.system import cluster, parallel
from treadbase.system.parallel import run_jobs


@pytest.fixture
def dask():
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "host": "127.0.0.1"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, protocol="tcp", scheduler_kwargs=scheduler) as local:
        yield local


def test_a_file_that_a_job_names_travels_with_it_and_is_cleared_away(dask, tmp_path):
    (weights := tmp_path / "mine.safetensors").write_bytes(b"weights")
    results = [
        *run_jobs(
            lambda path: (str(path), path.read_bytes()), [weights] * 4, dask.scheduler_address
        )
    ]
    ((copy, content),) = set(results)
    assert (Path(copy).name, content) == (weights.name, b"weights")
    assert not Path(copy).exists()
    assert weights.exists()


@pytest.mark.parametrize(("death", "cause"), [("workers", "no workers"), ("all", "resume")])
def test_a_dead_cluster_is_given_up_on(dask, monkeypatch, death, cause):
    monkeypatch.setattr(cluster, "WITHOUT_WORKERS_SECONDS", 0.3)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.1)
    results = run_jobs(abs, range(20), dask.scheduler_address)
    assert next(results) == 0
    if death == "workers":
        dask.sync(dask.workers[0].close)
    else:
        dask.close()
    with pytest.raises(UsageError, match=cause):
        list(results)


@pytest.mark.parametrize(("free_gb", "workers"), [(0.1, 1), (2, 5), (100, 16)])
def test_there_is_a_worker_for_each_core_that_the_memory_allows(monkeypatch, free_gb, workers):
    memory = SimpleNamespace(available=free_gb * 1e9)
    monkeypatch.setattr(parallel.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(parallel, "CORES", 16)
    assert parallel.local_workers() == workers


def test_full_precision_on_a_gpu_turns_its_shorter_floats_off(monkeypatch):
    monkeypatch.setenv("TREADBASE_PRECISION", "float32")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    assert runtime.device.__wrapped__().type == "cuda"
    assert not torch.backends.cudnn.allow_tf32


def test_a_failing_gpu_is_not_blamed_on_the_weights(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("CUDA error: out of memory\nand a page of advice")

    save_network(Network(), tmp_path / "weights")
    monkeypatch.setattr(runtime, "device", lambda: torch.device("cuda", 0))
    monkeypatch.setattr(Network, "to", fail)
    with pytest.raises(ModelError, match=r"GPU cannot be used \(CUDA error: out of memory\)"):
        load_network(tmp_path / "weights", Network)
