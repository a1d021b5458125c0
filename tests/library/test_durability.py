"""Kills, a full disk, rival writers and a cluster: nothing acknowledged is lost."""

import errno
import multiprocessing
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import DECOYS, SOLES

from treadbase import Library
from treadbase.formats.images import read_image, write_image
from treadbase.library.adding import derive
from treadbase.library.adding.incoming import Incoming
from treadbase.library.adding.ingest import ingest
from treadbase.library.searching import shards
from treadbase.matching import cascade
from treadbase.research.benchmarks import filler
from treadbase.research.synthesis.dataset import SynthSettings, synthesise
from treadbase.system.cluster import Cluster


def add_forever(path, round, pipe):
    """With the model's work done once, so that nearly every moment is one of writing."""
    derived = derive.Derived(**pipe.recv())
    store = Library(path).store
    pictures = (Incoming(name := f"{round}-{n}", name, name.encode, "print") for n in range(10**6))
    for outcome in ingest(store, pictures, store.predictor(), derive=lambda original: derived):
        pipe.send(outcome.where)


def test_fifty_kills_lose_nothing(tmp_path):
    library, rng, acknowledged = Library(tmp_path / "lib"), random.Random(0), set()
    derived = derive.derive(
        derive.Original(DECOYS[0].read_bytes(), "print", library.store.predictor())
    )
    methods = multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if "forkserver" in methods else "spawn")
    if "forkserver" in methods:
        context.set_forkserver_preload(
            [
                "treadbase.library.adding.ingest",
                "treadbase.cli",
                "treadbase.research.synthesis.dataset",
                "pytest",
                "hypothesis.strategies",
            ]
        )
    for round in range(50):
        ours, theirs = context.Pipe()
        writer = context.Process(target=add_forever, args=(library.store.path, round, theirs))
        writer.start()
        theirs.close()
        ours.send(vars(derived))
        acknowledged.add(ours.recv())
        time.sleep(rng.uniform(0, 0.08))
        writer.kill()
        writer.join()
        with ours, pytest.raises((EOFError, OSError)):
            while True:
                acknowledged.add(ours.recv())
        assert acknowledged <= {
            reference.file for reference in Library(library.store.path).references()
        }
    assert library.check() == (0, [])


@pytest.mark.parametrize("writes_left", range(3))
def test_a_full_disk_is_one_line_and_the_add_resumes(run, monkeypatch, writes_left):
    run("add", "lib", DECOYS[0], "--prints")
    countdown = iter(range(writes_left))

    def fsync(descriptor):
        if next(countdown, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        ran = run("add", "lib", DECOYS[1], "--prints")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert len(Library("lib")) == 1
    assert run("add", "lib", *DECOYS[:2], "--prints").code == 0
    assert (len(Library("lib")), Library("lib").check()) == (2, (0, []))


def test_two_writers_a_search_and_a_backup_at_once(library, mark, tmp_path):
    path = library.store.path
    with ThreadPoolExecutor() as pool:
        adds = [
            pool.submit(Library(path).add, some, prints=True)
            for some in (DECOYS[:5], DECOYS[6:1:-1])
        ]
        search = pool.submit(Library(path).search, mark)
        while len(library) == 12:
            time.sleep(0.02)
        library.back_up(tmp_path / "copy")
    assert sum(add.result().count("added") for add in adds) == 7
    assert search.result().candidates[0].model == "Ridgeway"
    assert library.check() == Library(tmp_path / "copy").check() == (0, [])


@pytest.fixture
def cluster():
    from distributed import Client, LocalCluster

    options = {"n_workers": 0, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(
        **options, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(local.scheduler_address) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_same_results_though_a_worker_dies(cluster, built, tmp_path):
    address, workers = cluster
    library = Library(tmp_path / "lib")
    photos = sorted(SOLES.glob("*.jpg"))[:7]
    library.add(photos, scheduler=address, report=lambda outcome: workers[0].kill())
    for photo in photos:
        there, here = (one.find(photo.name) for one in (library, built))
        assert (there.sha256, there.design) == (here.sha256, here.design)
        depths = library.store.pictures(there)["depth"], built.store.pictures(here)["depth"]
        # In float32, two runs on one machine can already differ in the last of the 16 bits.
        assert np.allclose(*map(read_image, depths), rtol=0, atol=2 / 65535)

    for name, scheduler in ("here", None), ("there", address):
        synthesise(tmp_path / name, 1, SynthSettings(renderer="horizon", renders=1), scheduler)
    here, there = (
        [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.png"))]
        for name in ("here", "there")
    )
    assert here == there


def test_a_cluster_finds_the_same_candidates_though_a_worker_dies(
    cluster, library, mark, monkeypatch
):
    address, workers = cluster
    filler.fill(library.store, 150, library.matcher.decoys)
    monkeypatch.setattr(shards, "SHARD_SLOTS", 16)
    monkeypatch.setattr(cascade, "AFTER_SKETCH", cascade.Sieve(15, 0))
    sent, packed = [], shards.Shards._packed
    monkeypatch.setattr(
        shards.Shards, "_packed", lambda *arguments: sent.append(1) or packed(*arguments)
    )

    def first_twenty(scheduler):
        candidates = library.search(mark, scheduler=scheduler).candidates
        return [(c.files, round(c.score, 1)) for c in candidates]

    here = first_twenty(None)
    assert first_twenty(address) == here
    assert len(sent) >= 150 / 16

    start = Cluster.start

    def start_and_kill(*arguments):
        waiting = start(*arguments)
        workers[0].kill()
        return waiting

    monkeypatch.setattr(Cluster, "start", start_and_kill)
    assert first_twenty(address) == here
    sent.clear()
    assert first_twenty(address) == here
    assert not sent  # The worker that is left now holds every shard.

    library.remove("sole_01.jpg")
    assert first_twenty(address) == first_twenty(None) != here
    assert len(sent) == 1


def test_the_model_can_be_carried_to_a_machine_with_no_internet(run, tmp_path):
    write_image(tmp_path / "print.png", np.fliplr(read_image(DECOYS[0])))
    offline = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "empty"),
        "HF_HUB_CACHE": str(tmp_path / "empty"),
    }
    command = [sys.executable, "-m", "treadbase", "add", "lib", "print.png", "--prints"]
    missing = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert (missing.returncode, missing.stderr.count("\n")) == (2, 1)
    assert "treadbase models" in missing.stderr
    run("models", "usb")
    assert (
        subprocess.run(command, env=offline | {"TREADBASE_MODELS": str(Path("usb"))}).returncode
        == 0
    )
