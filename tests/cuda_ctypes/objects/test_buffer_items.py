"""A Buffer's sizes, items and truth, with NumPy as the judge."""

import pytest

from .kit import WithInterface

numpy = pytest.importorskip("numpy")


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 0, 3), (2, 3, 4)])
def test_size_and_ndim(device, shape):
    x, expected = device.empty(shape, "int16"), numpy.empty(shape)
    assert (x.size, x.ndim) == (expected.size, expected.ndim)


ROW, EVERYTHING = [1, 2, 3], slice(None)
ASSIGNMENTS = [
    ((1, 2), 1.5),
    (-1, 7),
    (0, ROW),
    (0, numpy.array([ROW])),
    (..., ROW),
    (EVERYTHING, [[4], [5]]),
    ((0, slice(1, None)), numpy.float64(2.5)),
    (EVERYTHING, numpy.arange(6).reshape(3, 2).T),
    (slice(0, 0), ROW),
]


@pytest.mark.parametrize(("key", "value"), ASSIGNMENTS)
def test_an_assignment(device, key, value):
    x, expected = device.zeros((2, 3), "float32"), numpy.zeros((2, 3), "float32")
    x[key] = expected[key] = value
    assert x.tolist() == expected.tolist()


def test_an_assignment_from_the_device(device):
    x = device.array([1, 2, 3, 4], "float32")
    x[1:] = x[:-1]
    x[0] = x[3]
    x[2:] = WithInterface(device.array([8, 9], "float32"))
    assert x.tolist() == [3, 1, 8, 9]


def test_a_wrong_assignment_changes_nothing(device):
    x = device.zeros((2, 3), "int8")
    mistakes = {
        ValueError: [[1, 2], [ROW, ROW], device.zeros(2, "int8")],
        TypeError: [1.5, "1", None, device.zeros(3, "uint8")],
        OverflowError: [300, [1, 2, 300]],
    }
    for error, values in mistakes.items():
        for value in values:
            with pytest.raises(error):
                x[0] = value
    with pytest.raises(IndexError):
        x[2] = 1
    assert x.read() == bytes(6)


def test_truth_is_that_of_the_only_element(device):
    x = device.array([0.0, -0.0, 2.0])
    assert [bool(each) for each in (*x, x[:1], x[2:])] == [False, False, True, False, True]
    with pytest.raises(TypeError, match="several elements"):
        bool(x)


def test_values_are_not_compared(device):
    x = device.zeros(1, "int32")
    for other in (0, 0.0, [0], numpy.int32(0), numpy.zeros(1), x[0]):
        for compare in (x.__eq__, x.__ne__):
            with pytest.raises(TypeError, match="tolist"):
                compare(other)
    assert x in [None, x[:], x] and {x: 1}[x] == 1


def test_a_copy_between_different_rows_is_refused(device):
    x, host = device.zeros((2, 3), "float32"), numpy.ones((3, 2), "float32")
    other = device.array(host)
    foreign = WithInterface(other, shape=(3, 2))
    for copy, given in (x.write, host), (x.read_into, host), (x.copy_from, other):
        with pytest.raises(ValueError, match="rows differ"):
            copy(given)
    with pytest.raises(ValueError, match="rows differ"):
        x.copy_from(foreign)
    x.write(numpy.ones((1, 3), "float32"))
    x.read_into(flat := numpy.empty(6, "float32"))
    assert flat.tolist() == [1, 1, 1, 0, 0, 0]
