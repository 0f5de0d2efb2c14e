"""`python -m` this with a command, to run that until it ends or this process's input closes.

So a server that knows nothing of crewtui still ends when the debugger is killed.
"""

import subprocess
import sys
import threading

from ..system import cause_of_death, leaving_interrupts, runnable
from ..wire.system import end_own_tree

if __name__ == "__main__":
    threading.Thread(target=lambda: (sys.stdin.buffer.read(), end_own_tree()), daemon=True).start()  # type: ignore[func-returns-value]
    try:
        process = subprocess.Popen(runnable(sys.argv[1:]), stdin=subprocess.DEVNULL, stdout=sys.stderr)
    except OSError as error:
        print(f"can't be started: {error.strerror}", flush=True)
    else:
        with leaving_interrupts():
            print(cause_of_death(process.wait()), flush=True)
    end_own_tree()
