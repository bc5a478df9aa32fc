"""Continuous batching: each request is plain sequential code, and their heavy calls are run together.

A request runs as a greenlet on the model's one thread. Where it calls `together`, it waits until the scheduler has run
that call for every request that is waiting on the like. So a request joins or leaves a batch at any step.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import torch
from greenlet import getcurrent, greenlet

Item = TypeVar("Item")
Result = TypeVar("Result")

Emit = Callable[[Any], object]
Work = Callable[[Emit], object]  # it emits events, which cannot be None


@dataclass(frozen=True)
class _Call:
    kind: Hashable
    run: Callable[[list[Any]], Sequence[Any]]
    item: Any


@dataclass(frozen=True)
class _Job:
    work: Work
    emit: Emit
    hung_up: threading.Event

    def run(self) -> None:
        try:
            self.work(self.emit)
            self.emit(None)
        except Exception as error:
            self.emit(error)


def together(kind: Hashable, run: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
    """The result for `item`. Calls of one kind are interchangeable: any one's `run` may be given all their items."""
    scheduler = getcurrent().parent
    assert scheduler is not None
    return scheduler.switch(_Call(kind, run, item))


class Scheduler:
    """It works inside a `with` block."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size, self._inbox = batch_size, SimpleQueue[_Job | None]()
        self._thread = threading.Thread(target=self._loop, name="model")
        self._running: dict[greenlet, tuple[_Job, _Call]] = {}

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._inbox.put(None)
        self._thread.join()

    async def events(self, work: Work, hung_up: threading.Event) -> AsyncIterator[Any]:
        """What the work emits, and then any error that it raises. It stops within a step of `hung_up` being set."""
        loop, emitted = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def emit(event: object) -> None:
            if not hung_up.is_set():  # or the loop may be closed
                loop.call_soon_threadsafe(emitted.put_nowait, event)

        self._inbox.put(_Job(work, emit, hung_up))
        while (event := await emitted.get()) is not None:
            if isinstance(event, Exception):
                raise event
            yield event

    @torch.no_grad()  # for the whole thread, so that no greenlet's own block can turn gradients on for another
    def _loop(self) -> None:
        waiting = deque[_Job]()
        while self._receive(waiting):
            while waiting and len(self._running) < self._batch_size:
                self._start(waiting.popleft())
            for kind in dict.fromkeys(call.kind for _, call in self._running.values()):
                self._step(kind)

    def _receive(self, waiting: deque[_Job]) -> bool:
        """Blocks only when there is nothing to do. False says to stop."""
        while not self._inbox.empty() or not (waiting or self._running):
            if (job := self._inbox.get()) is None:
                return False
            waiting.append(job)
        return True

    def _start(self, job: _Job) -> None:
        if not job.hung_up.is_set():
            request = greenlet(job.run)
            self._note(request, job, request.switch())

    def _step(self, kind: Hashable) -> None:
        for request, (job, _) in list(self._running.items()):
            if job.hung_up.is_set():
                self._note(request, job, request.throw())
        batch = [(request, job, call) for request, (job, call) in self._running.items() if call.kind == kind]
        try:
            results = batch[0][2].run([call.item for _, _, call in batch]) if batch else []
        except Exception as error:
            for request, job, _ in batch:
                self._note(request, job, request.throw(error))
        else:
            for (request, job, _), result in zip(batch, results, strict=True):
                self._note(request, job, request.switch(result))

    def _note(self, request: greenlet, job: _Job, call: _Call) -> None:
        if request.dead:
            self._running.pop(request, None)
        else:
            self._running[request] = job, call
