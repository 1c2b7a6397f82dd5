"""Training: beside the program, beside other threads, and under Ctrl-C."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import bndbm


@pytest.mark.parametrize(
    ("flags", "make", "options"),
    [
        ("--layers 8,4", lambda: bndbm.DBM([36, 8, 4]), {}),
        ("", bndbm.DBM, {}),
        ("--visible gaussian --layers 5", lambda: bndbm.DBM([36, 5], gaussian=True), {}),
        ("--layers auto --budget 0.0001", lambda: bndbm.DBM(hidden="auto"), {"budget": 0.0001}),
        ("--patch 3 --layers 8", lambda: bndbm.ConvDBM(patch=3, filters=[8]), {}),
        ("--model sbn --layers 8,4", lambda: bndbm.SBN(0, [4, 8, 36]), {}),
    ],
)
def test_gives_the_programs_tensors(program, same, bars, flags, make, options):
    pixels = (bars * torch.randint(128, 256, bars.shape)).byte()
    np.save("pixels.npy", pixels.numpy())
    program(f"train pixels.npy {flags} --epochs 3 --seed 5 --out theirs.safetensors")
    torch.manual_seed(5)
    ours = make().fit(pixels, epochs=3, **options)
    same(ours, bndbm.load("theirs.safetensors"))
    ours.save("ours.safetensors")
    assert program("info ours.safetensors") == program("info theirs.safetensors")


def test_a_frame_gives_the_tensors_of_its_file(program, same, pets):
    pets.loc[::7, "weight"] = np.nan
    pets.to_csv("pets.csv", index=False)
    program("train pets.csv --epochs 5 --out theirs.pt")
    program("finetune theirs.pt pets.csv - --label-column kind --epochs 2 --out tuned.pt")
    model = bndbm.DBM().fit(pets, epochs=5, generator=torch.Generator().manual_seed(0))
    same(model, bndbm.load("theirs.pt"))
    torch.manual_seed(0)
    tuned = bndbm.Classifier(bndbm.load("theirs.pt")).fit(pets, label_column="kind", epochs=2)
    same(tuned, bndbm.load("tuned.pt"))


@pytest.fixture
def ctrl_c_heard():
    """A shell starts its background jobs with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_heard")
def test_another_thread_runs_and_can_press_ctrl_c(bars):
    model = bndbm.DBM([36, 8])

    def press():
        # Only C++ changes this, and it does not return to Python by itself.
        while not model.initialized:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(bars, epochs=10**6)
    assert model(bars).isfinite().all() and not model.training


def test_an_interrupted_run_resumes_exactly(bars, same):
    def run(**options):
        generator = torch.Generator().manual_seed(3)
        return bndbm.DBM(hidden=[8, 4]).fit(bars, epochs=6, generator=generator, **options)

    def stop(progress):
        if progress.epoch == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint="run.ckpt", on_epoch=stop)
    epochs = []
    resumed = run(checkpoint="run.ckpt", resume=True, on_epoch=lambda now: epochs.append(now.epoch))
    assert epochs == [4, 5, 6]
    same(resumed, run())


@pytest.mark.parametrize("place", ["terminal", "notebook", "pipe"])
def test_progress_shows_where_someone_looks(bars, capsys, monkeypatch, place):
    monkeypatch.setattr("bndbm._progress._SECONDS_BEFORE_A_BAR", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    bndbm.DBM([36, 4]).fit(bars, epochs=5)
    shown = capsys.readouterr().err
    assert shown == "" if place == "pipe" else "100%" in shown and "epoch 5/5" in shown


def test_logs_reports_and_warns(bars):
    model = bndbm.DBM([36, 4])
    model.fit(bars, valid=bars[:70], epochs=2, log="log.jsonl", report="report.html")
    assert model.verdict.held_out_rows == 70
    assert [json.loads(line)["epoch"] for line in Path("log.jsonl").read_text().splitlines()] == [
        1,
        2,
    ]
    assert "<svg" in Path("report.html").read_text()
    with pytest.warns(UserWarning, match="dead or copies.*hidden='auto'"):
        bndbm.DBM([36, 50]).fit(bars[:, :1, :1].expand(-1, 6, 6), epochs=50)
