"""How a kernel's parts reach the threads."""

import numba
import numpy as np
import pytest
import torch

from pyg_gcn.ops.kernels import launch


@launch.threaded
def visit(part, parts, visits):
    for row in range(*launch.share(len(visits), part, parts)):
        visits[row] += 1


@numba.njit
def next_part(taken, thread, threads, each):
    return launch._next_part(taken, thread, threads, each)


@pytest.mark.parametrize("rows", [0, 1, 1023, 3000, 100_001])
def test_each_row_is_visited_once(rows):
    visits = torch.zeros(rows, dtype=torch.int32)
    for _ in range(200):
        visit(visits)
    assert visits.tolist() == [200] * rows


def test_a_thread_does_its_own_parts_and_then_those_that_are_left():
    taken = np.zeros(3 * launch._COUNTER_STEP, np.int64)
    turns = [1, 2, 1, 1, 1, 0, 1, 2]
    assert [next_part(taken, thread, 3, 2) for thread in turns] == [2, 4, 3, 5, 0, 1, -1, -1]
