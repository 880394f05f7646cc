import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import t1moco
from t1moco.phantom import draw
from t1moco.threads import side_by_side

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_slices_run_at_once_with_one_thread_each_and_keep_their_order():
    both = threading.Barrier(2, timeout=60)
    with side_by_side(2, CPU) as mapped:
        assert list(mapped(lambda k: (k, both.wait() < 2, torch.get_num_threads()), "ab")) == [
            (k, True, 1) for k in "ab"
        ]


def test_a_failure_comes_through_and_torch_gets_its_threads_back():
    with pytest.raises(ZeroDivisionError), side_by_side(4, CPU) as mapped:
        list(mapped(lambda k: 1 / k, range(4)))
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_a_slice_gets_the_same_map_alone_as_beside_others():
    stack = t1moco.process(draw(2, 160, 1.4).series, device="cpu")
    for beside in t1moco.single_slices(stack):
        alone = t1moco.process(beside.series, device="cpu")
        np.testing.assert_array_equal(alone.labels, beside.labels)
        np.testing.assert_array_equal(alone.values, beside.values)
