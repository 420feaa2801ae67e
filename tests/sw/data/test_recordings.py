"""Logs with unlabelled stretches, .ts files, WAV files, and folders of them."""

import wave

import numpy as np
import pytest
from scipy.io import wavfile

import hyperbound
from hyperbound import InputError, data
from hyperbound.metrics import scores

QUICK = {"encoder": "projection", "method": "bundle", "dim": 16}


def fitted(dataset, **settings):
    return hyperbound.train(dataset, dataset.y, **QUICK, **settings)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def sound(path, counts, width=2, rate=8000):
    path.parent.mkdir(parents=True, exist_ok=True)
    counts = np.reshape(counts, (len(counts), -1)).astype("<i8") + 128 * (width == 1)
    with wave.open(str(path), "w") as file:
        file.setparams((counts.shape[1], width, rate, 0, "NONE", ""))
        file.writeframes(counts.reshape(-1, 1).view(np.uint8)[:, :width].tobytes())
    return path


@pytest.fixture
def log(tmp_path):
    """Two subjects of 30 samples, whose clock starts again. Samples 10 to 19 have no label."""
    labels = ["sit"] * 10 + [""] * 10 + ["run"] * 10
    rows = [
        f"{who},{n // 2 * 40},{(n * 7 % 11 + 20 * (n >= 20)) / 4},{label}"
        for who in "ab"
        for n, label in enumerate(labels)
    ]
    return put(tmp_path / "log.csv", "\n".join(["subject,millis,ax,activity", ",ms,g,", *rows]))


def test_unlabelled_samples_are_history_but_no_examples(log):
    rows = data.read(log, window=4, group="subject")
    ends = [*range(3, 10), *range(20, 30)]
    assert rows.rows.tolist() == ends + [end + 30 for end in ends]
    assert rows.x[7].tolist() == [2.25, 1.25, 0.25, 7] and rows.y[7] == "run"
    assert (rows.schema.names, rows.schema.units, rows.stride) == (["ax"], ["g"], 1)


def test_unlabelled_samples_get_answers_that_count_in_no_accuracy(log):
    training = data.read(log, window=4, group="subject")
    model = fitted(training)
    rows = data.read(log, model)
    assert rows.rows.tolist() == [*range(3, 30), *range(33, 60)]
    assert np.array_equal(rows.labelled().x, training.x)
    everything, known = model.certify(rows), model.certify(training)
    found = scores(rows.y, everything.prediction, everything.radius, [0.1])
    wanted = scores(training.y, known.prediction, known.radius, [0.1])
    assert (found["samples"], found["labelled_samples"]) == (54, 34)
    for key in ("accuracy", "balanced_accuracy", "certified_accuracy", "mean_radius"):
        assert found[key] == wanted[key]
    assert found["coverage"]["0.1"] == (everything.radius > 0.1).mean()
    assert data.read(log, model, window_stride=9).rows.tolist() == [3, 12, 21, 33, 42, 51]


def test_a_model_of_3d_arrays_takes_a_log(tmp_path):
    x = np.random.default_rng(0).normal(size=(20, 6, 2))
    model = hyperbound.train(x, np.arange(20) % 2, **QUICK)
    np.savetxt(tmp_path / "log.csv", x.reshape(-1, 2), delimiter=",")
    assert np.array_equal(data.read(tmp_path / "log.csv", model, stride=6).x, x.reshape(20, -1))


TS = """# Two pumps
@problemName Pumps
@univariate false
@equalLength false
@classLabel true Idle Run
@data
1,2,3:4,5,6:Idle

7,8:9,10:Run
1,1,1,NaN:2,2,2,?:Run
"""


def test_ts_cases_are_padded_with_a_constant_and_keep_their_labels(tmp_path):
    rows = data.read(put(tmp_path / "pumps.ts", TS))
    assert rows.x.tolist() == [[1, 4, 2, 5, 3, 6], [7, 9, 8, 10, 2, 5], [1, 2, 1, 2, 1, 2]]
    assert rows.y.tolist() == ["Idle", "Run", "Run"] and rows.schema.series == (3, 2)
    later = put(tmp_path / "later.ts", "@classLabel false\n@data\n0:0\n1,2,3,4:5,6,7,8\n")
    rows = data.read(later, fitted(rows))
    assert rows.x.tolist() == [[0, 0, 2, 5, 2, 5], [1, 5, 2, 6, 3, 7]] and rows.y is None


def test_new_recordings_for_the_same_core_get_its_length(tmp_path):
    model = fitted(data.read(put(tmp_path / "pumps.ts", TS)))
    longer = put(tmp_path / "more.ts", TS.replace("7,8:9,10", "7,7,7,7:8,8,8,8"))
    rows = data.read(longer, like=model)
    assert data.read(longer).x.shape == (3, 8) and fitted(rows, like=model).inputs.series == (3, 2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("7,8:9,10", "7,8", "line 9 has 1 channels"),
        ("9,10", "9", "differ in length"),
        (":Idle", "", "does not list"),
        ("1,2,3", "1,?,3", "line 7, row 2, column 1 is missing"),
        ("1,2,3", "1,x,3", "line 7: .*'x'"),
        ("@univariate false", "@timeStamps true", "time stamps"),
        ("@classLabel true Idle Run", "@targetLabel true", "regression"),
    ],
)
def test_a_bad_ts_file_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        data.read(put(tmp_path / "bad.ts", TS.replace(old, new)))


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav_counts_are_the_files_own(tmp_path, width):
    most = 2 ** (8 * width - 1)
    counts = np.array([[-most, most - 1], [0, -1], [5, 7]])
    for name in ("no", "yes"):
        sound(tmp_path / name / "1.wav", counts, width)
    rows = data.read(tmp_path)
    assert rows.x.tolist() == [counts.ravel().tolist()] * 2 and rows.y.tolist() == ["no", "yes"]


def test_a_sound_is_the_same_at_any_depth_but_at_no_other_rate(tmp_path):
    counts = np.array([3, -900, 20000, 7])
    sound(tmp_path / "all/no/1.wav", counts)
    sound(tmp_path / "all/yes/1.wav", -counts)
    model = fitted(data.read(tmp_path / "all"))
    wavfile.write(tmp_path / "float.wav", 8000, (counts / 32768).astype(np.float32))
    for path in (tmp_path / "float.wav", sound(tmp_path / "deep.wav", counts * 256, 3)):
        assert data.read(path, model).x.tolist() == [counts.tolist()]
    fast = sound(tmp_path / "all/yes/2.wav", counts, rate=16000)
    with pytest.raises(InputError, match="16,000 samples a second, but the model"):
        data.read(fast, model)
    with pytest.raises(InputError, match=r"yes/2\.wav has 16,000 .* no/1\.wav has 8,000"):
        data.read(tmp_path / "all")


def test_an_rms_radius_holds_over_a_recording_that_was_cut(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(20):
        sound(tmp_path / "all" / "ab"[n % 2] / f"{n}.wav", rng.integers(40, size=4) + n % 2 * 60)
    model = fitted(data.read(tmp_path / "all"), unit=1, norm="rms")
    counts = np.array([20, 20, 20, 20, *[0] * 32])
    rows = data.read(sound(tmp_path / "long.wav", counts), model)
    proven, found = model.certify(rows, bound="tight"), hyperbound.attack(model, rows)
    moved = np.concatenate([found.examples[0], counts[4:]])
    other = data.read(sound(tmp_path / "moved.wav", moved), model)
    distance = np.sqrt(np.square(moved - counts).mean())
    assert model.predict(other) != proven.prediction and found.radius == pytest.approx(distance)
    assert 0.6 * distance < proven.radius[0] <= distance < model.certify(rows.x).radius[0]


@pytest.mark.parametrize("encoder", ["projection", "record", "temporal"])
def test_the_attack_leaves_the_padding_of_a_short_recording(tmp_path, encoder):
    rng, norm = np.random.default_rng(0), "linf" if encoder == "record" else "rms"
    for n in range(20):
        sound(tmp_path / "all" / "ab"[n % 2] / f"{n}.wav", rng.integers(40, size=16) + n % 2 * 60)
    known, units = data.read(tmp_path / "all"), {} if encoder == "record" else {"unit": 1}
    model = hyperbound.train(known, known.y, **QUICK | {"encoder": encoder}, **units, norm=norm)
    counts = np.full(11, 20)
    rows = data.read(sound(tmp_path / "short.wav", counts), model)
    found = hyperbound.attack(model, rows)
    assert (found.examples[0, 11:] == rows.x[0, 11:]).all()
    moved = found.examples[0, :11]
    assert model.predict(data.read(sound(tmp_path / "moved.wav", moved), model)) != found.prediction
    assert model.certify(rows, bound="tight").radius <= found.radius
    if norm == "rms":
        assert found.radius == pytest.approx(np.sqrt(np.square(moved - counts).mean()))


def test_a_file_for_each_class_is_a_table_or_a_stream(tmp_path):
    put(tmp_path / "sit.csv", "ax,ay,notes\n1,2,ok\n3,4,\n5,6,\n")
    put(tmp_path / "run.csv", "ay;ax\n8;7\n10;9\n")
    put(tmp_path / "README.txt", "Two states.")
    put(tmp_path / ".DS_Store", "\0")
    rows = data.read(tmp_path)
    assert rows.schema.names == ["ay", "ax"] and rows.y.tolist() == ["run"] * 2 + ["sit"] * 3
    assert rows.x.tolist() == [[8, 7], [10, 9], [2, 1], [4, 3], [6, 5]]
    rows = data.read(tmp_path, window=2)
    assert rows.x.tolist() == [[8, 7, 10, 9], [2, 1, 4, 3], [4, 3, 6, 5]]
    assert data.read(tmp_path, fitted(rows)).groups.tolist() == ["run.csv", "sit.csv", "sit.csv"]
    put(tmp_path / "sit.csv", "ax,ay\n1,2\n3,\n5,6\n")
    with pytest.raises(InputError, match=r"sit\.csv, row 3, column 1 \('ay'\) is missing"):
        data.read(tmp_path)


def test_a_subfolder_for_each_class_gives_a_row_for_each_file(tmp_path):
    for part, size in (("train", 3), ("test", 2)):
        for name, level in (("up/1", 1), ("up/2", 2), ("down/1", -5)):
            lines = "".join(f"{t / 50},{level}.5\n" for t in range(size))
            put(tmp_path / part / f"{name}.csv", f"time,ax\n{lines}")
    rows = data.read(tmp_path)
    assert rows.x.tolist() == [[-5.5] * 3, [1.5] * 3, [2.5] * 3]
    model = fitted(rows)
    later = data.read(tmp_path, model)
    assert later.y.tolist() == ["down", "up", "up"] and later.x[0].tolist() == [-5.5, -5.5, 1.5]
    assert data.read(tmp_path / "test/down/1.csv", model).x.tolist() == later.x[:1].tolist()
    assert data.read(tmp_path / "test/up", model).x.tolist() == later.x[1:].tolist()


def test_a_folder_of_logs_keeps_their_own_labels(tmp_path):
    for name in ("ann", "bob"):
        put(tmp_path / f"{name}.csv", "ax,state\n1.5,sit\n2.5,sit\n0.5,run\n")
    rows = data.read(tmp_path, window=2)
    assert rows.y.tolist() == ["sit", "run"] * 2 and len(set(rows.groups)) == 2


def test_a_long_log_is_thinned_for_training_unless_a_stride_is_given(log, monkeypatch):
    monkeypatch.setattr(data.reading, "_TRAINING_VALUES", 50)
    rows = data.read(log, window=4, group="subject")
    assert rows.rows.tolist()[:4] == [3, 7, 23, 27] and fitted(rows).training["stride"] == 4
    assert len(data.read(log, window=4, group="subject", stride=1)) == 34
