"""Long work on rows: its order, its threads, its bar, and how it ends early."""

import threading

import numpy as np
import pytest

from hyperbound import kernels
from hyperbound.kernels import batches, dispatch
from small_models import random_model, whole_inputs


@pytest.fixture
def long(monkeypatch):
    """Any work counts as long, and there are three cores."""
    monkeypatch.setattr(dispatch, "threads", lambda: 3)
    monkeypatch.setattr(batches, "_SHARED_SECONDS", 0)
    monkeypatch.setattr(batches, "_QUIET_SECONDS", 0)


@pytest.mark.parametrize("rows", (0, 1, 4, 5, 100, 1001))
def test_the_slices_cover_the_rows_in_order(long, rows):
    parts = kernels.in_batches(lambda part: range(rows)[part], rows, 4, 16)
    assert [row for part in parts for row in part] == list(range(rows))
    assert max(map(len, parts)) <= 16 and (len(parts) == 1) == (rows <= 4)


def test_every_thread_works_at_once_and_starts_no_more(long):
    meeting = threading.Barrier(3, timeout=60)

    def work(part):
        if part.start:
            meeting.wait()
        return dispatch.free_threads()

    assert kernels.in_batches(work, 4, 1, 1) == [3, 1, 1, 1]


def test_short_work_stays_in_the_callers_thread_and_shows_no_bar(long, monkeypatch, capsys):
    monkeypatch.setattr(batches, "_SHARED_SECONDS", np.inf)
    monkeypatch.setattr(batches, "_QUIET_SECONDS", np.inf)
    used = kernels.in_batches(lambda _: threading.get_ident(), 50, 1, 5, "working")
    assert set(used) == {threading.get_ident()} and capsys.readouterr() == ("", "")


def test_an_interruption_ends_the_other_batches(long):
    started, before = [], threading.active_count()

    def work(part):
        started.append(part.start)
        if part.start == 1:
            raise KeyboardInterrupt
        while part.start:
            kernels.stop_if_abandoned()

    with pytest.raises(KeyboardInterrupt):
        kernels.in_batches(work, 1000, 1, 1)
    assert len(started) < 1000 and threading.active_count() <= before


def test_threads_change_no_certificate_and_a_bar_comes_only_when_asked(long, monkeypatch, capsys):
    model = random_model(5, "bsc", inputs=whole_inputs(9, 255), dim=24, levels=2, prototypes=9)
    x = np.random.default_rng(0).integers(-5, 256, size=(300, 9))
    monkeypatch.setitem(vars(model.network), "batch", 16)
    shared = model.certify(x, bound="tight")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(dispatch, "threads", lambda: 1)
    alone = model.certify(x, bound="tight", progress=True)
    assert (shared.radius == alone.radius).all() and shared.clipped == alone.clipped > 0
    assert "certifying" in capsys.readouterr().err
