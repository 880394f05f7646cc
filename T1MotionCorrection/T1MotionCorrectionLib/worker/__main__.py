"""Does the jobs whose numbers arrive on standard input, and ends when that closes."""

import os
import shutil
import sys
import time
import traceback
from pathlib import Path

from t1moco import InputError
from T1MotionCorrectionLib.steps import at_once
from T1MotionCorrectionLib.worker import jobs
from T1MotionCorrectionLib.worker.mailbox import Mailbox, Reply


def serve(folder: Path) -> None:
    (folder / "pid").write_text(str(os.getpid()))
    for line in sys.stdin:
        mailbox = Mailbox(folder, int(line))
        try:
            function, arguments = at_once(mailbox.take("request"))
            jobs.progress_listeners[:] = [mailbox.note_progress]
            start = time.perf_counter()
            value = function(*arguments)
            reply = Reply(value, seconds=time.perf_counter() - start)
        except InputError as error:
            reply = Reply(error=str(error))
        except Exception as error:
            reply = Reply(error=f"The work failed: {error!r}", details=traceback.format_exc())
        at_once(mailbox.put("reply", reply))


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)  # Slicer has gone, perhaps without tidying up
