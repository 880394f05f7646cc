"""Slicer's end of the worker. Nothing here waits: a timer looks for replies."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import qt

from t1moco import InputError
from T1MotionCorrectionLib import application
from T1MotionCorrectionLib.steps import Steps
from T1MotionCorrectionLib.worker.mailbox import Mailbox, Reply

_CANCELLED = Reply(error="Cancelled.", is_cancelled=True)
_TURN_S, _POLL_MS = 0.025, 15
_RETRY_MS, _RETRIES = 200, 50


def remove_folder(folder: Path, retries: int = _RETRIES) -> None:
    """It holds patient data. Windows keeps an ended process's files locked for a moment, so this tries again."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and retries:
        qt.QTimer.singleShot(_RETRY_MS, lambda: remove_folder(folder, retries - 1))


class JobError(RuntimeError):
    """The job was refused, cancelled or lost."""


class Job:
    def __init__(self, title: str, mailbox: Mailbox, accept: Callable[[Any], Any]) -> None:
        """`accept` takes the worker's value into Slicer, at once or as `Steps`, and gives the job's own."""
        self.title, self.mailbox = title, mailbox
        self.reply: Reply | None = None
        self.on_end: list[Callable[[Reply], None]] = []
        self.is_arriving = False
        self._arrival = self._arrive(accept)

    def wait(self) -> Any:
        """For scripts: keeps Slicer responsive until the job ends, and gives its value."""
        while self.reply is None:
            application.process_events()
            time.sleep(0.002)
        if self.reply.error:
            raise JobError(f"{self.reply.error}\n{self.reply.details}".strip())
        return self.reply.value

    def take_in(self) -> Reply | None:
        """Works on the worker's reply for a short turn. None until it is all in."""
        self.is_arriving, deadline = True, time.monotonic() + _TURN_S
        try:
            while time.monotonic() < deadline:
                next(self._arrival)
        except StopIteration as end:
            return end.value
        except InputError as error:
            return Reply(error=str(error))
        except Exception as error:
            return Reply(error=f"The result could not be taken in: {error!r}", details=traceback.format_exc())
        return None

    def close(self) -> None:
        self._arrival.close()

    def end(self, reply: Reply) -> None:
        self.close()
        self.reply = reply
        for listener in self.on_end:
            listener(reply)

    def _arrive(self, accept: Callable[[Any], Any]) -> Steps[Reply]:
        reply = yield from self.mailbox.take("reply")
        if reply.error:
            return reply
        value = accept(reply.value)
        return replace(reply, value=(yield from value) if isinstance(value, Generator) else value)


class Worker:
    """Starts its process on demand, and keeps it, with its loaded models, from job to job."""

    def __init__(self, on_progress: Callable[[], None]) -> None:
        self.jobs: deque[Job] = deque()
        self._outbox: deque[tuple[Job, Steps[None]]] = deque()
        self.progress = 0.0
        self._on_progress, self._numbers = on_progress, itertools.count()
        self._process: subprocess.Popen[bytes] | None = None
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)

    @property
    def is_running(self) -> bool:
        """Without its folder, which a cleaner of temporary files may take, it is of no use."""
        return self._process is not None and self._process.poll() is None and self.folder.is_dir()

    @property
    def pid(self) -> int | None:
        """The interpreter's. PythonSlicer is only its launcher, and killing that would leave it working."""
        with suppress(OSError, ValueError):
            return int((self.folder / "pid").read_text()) if self.is_running else None
        return None

    def submit(self, title: str, function: Callable, arguments: tuple, accept: Callable[[Any], Any]) -> Job:
        if not self.is_running:
            self._report_death()
            self._start()
        job = Job(title, Mailbox(self.folder, next(self._numbers)), accept)
        self._outbox.append((job, job.mailbox.put("request", (function, arguments))))
        self.jobs.append(job)
        self._send()
        self._on_progress()
        return job

    def stop(self, reply: Reply = _CANCELLED) -> None:
        """Ends the process, and every job with it."""
        self._timer.stop()
        lost, self.jobs = self.jobs, deque()
        while self._outbox:
            self._outbox.pop()[1].close()
        if self._process:
            self._end_process(self._process)
            for job in lost:
                job.close()  # it may hold a file open, which Windows would not delete
            remove_folder(self.folder)
        self._process, self.progress = None, 0.0
        for job in lost:
            job.end(reply)
        if lost:
            self._on_progress()

    def _start(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="t1moco-", dir=application.temporary_folder()))
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [application.interpreter(), "-m", str(__package__), str(self.folder)],
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _end_process(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(OSError):
            if pid := self.pid:
                os.kill(pid, signal.SIGTERM)
        with suppress(OSError):
            process.stdin.close()  # type: ignore[union-attr]
        process.kill()
        process.wait()

    def _poll(self) -> None:
        if not self.jobs:
            self._timer.stop()
            return
        died, job = not self.is_running, self.jobs[0]
        if job.is_arriving or job.mailbox.has("reply"):
            self._take_in(job)
        elif died:
            self._report_death()
        elif self._outbox:
            self._send()
        elif (progress := job.mailbox.progress()) != self.progress:
            self.progress = progress
            self._on_progress()

    def _send(self) -> None:
        """Writes requests for a short turn, in their order."""
        assert self._process and self._process.stdin
        deadline = time.monotonic() + _TURN_S
        while self._outbox and time.monotonic() < deadline:
            job, steps = self._outbox[0]
            try:
                next(steps)
            except StopIteration:
                self._outbox.popleft()
                with suppress(OSError):  # if the worker has just died, the next poll says so
                    self._process.stdin.write(b"%d\n" % job.mailbox.number)
            except OSError as error:
                self.stop(Reply(error=f"The work could not be handed over: {error.strerror}."))
                return
        self._timer.start(1 if self._outbox else _POLL_MS)

    def _take_in(self, job: Job) -> None:
        self._timer.stop()  # a step may run the event loop, which must not come back here
        reply = job.take_in()
        self._timer.start(_POLL_MS if reply else 1)
        if reply:
            self.jobs.popleft()
            self.progress = 0.0
            job.end(reply)
            self._on_progress()

    def _report_death(self) -> None:
        log = (
            path.read_text(errors="replace")[-4000:] if self._process and (path := self.folder / "log").exists() else ""
        )
        self.stop(Reply(error="The worker process stopped, perhaps for lack of memory. Try again.", details=log))
