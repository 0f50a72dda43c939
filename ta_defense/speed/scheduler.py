"""Run many tasks on one thread, so that their small calls to a model become large ones.

A task runs until it calls `gathered`, and waits there. When all tasks are waiting, the function
that most of them wait for is called once, on all of their inputs. The scheduler knows nothing about
attacks.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import Any, TypeVar

import numpy as np
import torch
from greenlet import getcurrent, greenlet

from ta_defense.support.budget import check_time

T = TypeVar("T")
Compute = Callable[[list[Any]], Any]


def random_state() -> tuple[Any, Any]:
    """Return the states of Python's and NumPy's global generators, which TextAttack draws from."""
    return random.getstate(), np.random.get_state()


def set_random_state(state: tuple[Any, Any]) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])


class _Task(greenlet):
    """A task is a greenlet with its own state of the global generators that TextAttack uses."""

    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(lambda _: work())
        self.state, self.torch_state = random_state(), torch.get_rng_state()
        self.yielded: Any = None
        """This is the function and inputs that the task waits on, or at its end its result."""

    def advance(self, reply: Any = None) -> None:
        """Run the task until it waits again or ends. A reply that is an error is raised in it."""
        set_random_state(self.state)
        torch.set_rng_state(self.torch_state)
        self.yielded = self.throw(reply) if isinstance(reply, Exception) else self.switch(reply)
        self.state, self.torch_state = random_state(), torch.get_rng_state()


def gathered(compute: Compute, inputs: Sequence[Any]) -> Any:
    """Return `compute(inputs)`. Inside a task, the call is shared with other waiting tasks.

    `compute` must give one output for each input, which does not depend on the other inputs. Call
    this outside any torch context such as `no_grad`, since those belong to the thread, which all
    tasks share.
    """
    task = getcurrent()
    if not isinstance(task, _Task) or not len(inputs):
        return compute(list(inputs))
    return task.parent.switch((compute, list(inputs)))


def interleaved(works: Iterable[Callable[[], T]], in_flight: int) -> Iterator[T]:
    """Run up to `in_flight` of the `works` at a time, and yield each result as its task ends."""
    waiting: list[_Task] = []
    unstarted, callers_state = iter(works), random_state()
    try:
        while True:
            if fresh := [_Task(work) for work in islice(unstarted, in_flight - len(waiting))]:
                waiting += fresh
                replies = [(task, None) for task in fresh]
            elif waiting:
                replies = _serve(waiting)
            else:
                return
            for task, reply in replies:
                check_time()
                task.advance(reply)
                if task.dead:
                    waiting.remove(task)
                    yield task.yielded
    finally:
        for task in waiting:
            task.throw()
        set_random_state(callers_state)


def _serve(waiting: list[_Task]) -> list[tuple[_Task, Any]]:
    """Call the function that most tasks wait for, and pair each of those tasks with its reply."""
    ((compute, _),) = Counter(task.yielded[0] for task in waiting).most_common(1)
    tasks = [task for task in waiting if task.yielded[0] == compute]
    return list(zip(tasks, _replies(compute, [task.yielded[1] for task in tasks]), strict=True))


def _replies(compute: Compute, requests: list[list[Any]]) -> list[Any]:
    """Compute all requests in one call, and return each one's outputs or its error."""
    try:
        outputs = compute([item for request in requests for item in request])
    except Exception as error:
        if len(requests) == 1:
            return [error]
        # Each is tried alone, so that one task's bad input does not fail the others.
        return [_replies(compute, [request])[0] for request in requests]
    ends = accumulate(map(len, requests))
    return [outputs[end - len(request) : end] for request, end in zip(requests, ends, strict=True)]
