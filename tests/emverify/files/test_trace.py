import io
import os
import zipfile

import numpy as np
import pytest

from emverify import TooLargeError
from emverify.files import trace
from emverify.files.trace import read_trace

ARRAYS = {"start": np.ones((4, 2)), "trans": np.ones((4, 2, 2)), "emit": np.ones((4, 2, 3), "f4")}


def archive(folder, save=np.savez, **changes):
    arrays = {name: array for name, array in (ARRAYS | changes).items() if array is not None}
    save(folder / "t.npz", **arrays)
    return folder / "t.npz"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_snapshots_keep_their_types_and_other_arrays_are_not_read(save, tmp_path):
    more = {"end": np.zeros((4, 2), int), "log_likelihood": np.arange(4.0), "extra": [{}]}
    snapshots, scores, _, ignored = read_trace(archive(tmp_path, save, **more))
    assert [(part.shape, part.dtype.str[1:]) for part in snapshots[3].values()] == [
        ((2,), "f8"), ((2, 2), "f8"), ((2, 3), "f4"), ((2,), "i8")
    ]  # fmt: skip
    assert (len(snapshots), list(scores), ignored) == (4, [0, 1, 2, 3], ["extra"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"emit": None}, "no array 'emit'; it holds 'start', 'trans'"),
        ({"start": np.ones(2)}, r"start has the shape \(2,\), but must be \(K, N\)"),
        ({"trans": np.ones((3, 2, 2))}, "trans has the shape.*K = 4"),
        ({"emit": np.ones((4, 3, 2))}, "transposed"),
        ({"emit": np.ones((4, 2, 0))}, "emit has the shape"),
        ({"log_likelihood": np.ones(3)}, "append NaN"),
        ({"log_likelihood": np.float64(1)}, "log_likelihood has the shape"),
        ({"start": np.full((4, 2), None)}, "pickled objects"),
        ({"start": np.full((4, 2), "1")}, "real numbers"),
    ],
)
def test_a_wrong_array_is_named(changes, cause, tmp_path):
    with pytest.raises(ValueError, match=f"t.npz.*{cause}"):
        read_trace(archive(tmp_path, **changes))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_cut_or_damaged_archive_is_an_error_or_the_same_trace(save, tmp_path):
    data = archive(tmp_path, save).read_bytes()
    for at in range(2, len(data), 3):
        (tmp_path / "bad").write_bytes(data[:at])
        with pytest.raises(ValueError, match="truncated"):
            read_trace(tmp_path / "bad")
        (tmp_path / "bad").write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        try:
            snapshots = read_trace(tmp_path / "bad").snapshots
        except ValueError:
            continue
        assert all((part == 1).all() for snapshot in snapshots for part in snapshot.values())


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"0 1\n", "not an .npz")])
def test_a_foreign_file_is_named(content, cause, tmp_path):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_trace(tmp_path / "f")


def test_an_archive_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (4, 2, 10**12)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(path := archive(tmp_path, emit=None), "a") as file:
        file.writestr("emit.npy", header.getvalue())
    with pytest.raises(TooLargeError, match="64,000,000,000,192 bytes"):
        read_trace(path)
    monkeypatch.setattr(trace, "MAX_UNPACKED", 10_000)
    with pytest.raises(TooLargeError, match="limit of 10,000"):
        read_trace(archive(tmp_path, np.savez_compressed, emit=np.zeros((4, 2, 1000))))


def test_the_likelihoods_may_be_named_in_the_plural(tmp_path):
    _, scores, _, ignored = read_trace(archive(tmp_path, log_likelihoods=np.arange(4.0)))
    assert (list(scores), ignored) == ([0, 1, 2, 3], [])


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no path here")
def test_a_pipe_is_not_called_damaged():
    reader, writer = os.pipe()
    with open(reader), open(writer, "w"), pytest.raises(ValueError, match="from a pipe"):
        read_trace(f"/dev/fd/{reader}")
