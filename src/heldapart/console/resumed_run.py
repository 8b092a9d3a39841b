"""The process behind the Resume button: `python -m heldapart.console.resumed_run RUN all|pause`.

While a proposal waits, the run is parked, so it spends none of its time budget and a terminal can
take it over. The console holds this process's standard input; when that closes, the run parks for
good. Standard output carries an error's message, and nothing else. RUN may be `compare:ID`.
"""

import os
import signal
import sys
import threading
import time

import heldapart
from heldapart.console.resuming import COMPARE

_POLL_SECONDS = 0.2


def resume_until_done(run: str, standing: bool) -> None:
    asked: list[heldapart.Pending] = []
    while True:
        asked.clear()
        # Naming an approver ends any standing approval that an earlier resume gave.
        parked = heldapart.resume(run, approve="all" if standing else asked.append)
        if parked.status != "paused" or not asked:
            return
        while (now := heldapart.status(run)[0]).updated == parked.updated and now.waiting:
            time.sleep(_POLL_SECONDS)
        if now.status != "paused":
            return  # a terminal has taken it over


def compare_until_done(id: str, standing: bool) -> None:
    asked: list[heldapart.Pending] = []
    while True:
        asked.clear()
        parked = heldapart.resume_comparison(id, "all" if standing else asked.append)
        if parked.status == "blocked":
            raise heldapart.Blocked(parked.reason)
        if parked.status != "paused" or not asked:
            return
        while all(one.id in heldapart.status(one.run)[0].waiting for one in asked):
            time.sleep(_POLL_SECONDS)


def main(run: str, approve: str) -> int:
    console, errors = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop_when_input_closes() -> None:
        os.read(console, 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    try:
        threading.Thread(target=stop_when_input_closes, daemon=True).start()
        go_on = compare_until_done if run.startswith(COMPARE) else resume_until_done
        go_on(run.removeprefix(COMPARE), approve == "all")
    except KeyboardInterrupt:
        pass
    except heldapart.HeldapartError as error:
        os.write(errors, str(error).encode(errors="backslashreplace"))
        return error.exit_code
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
