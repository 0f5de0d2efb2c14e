"""Runs a notebook's cells in a real kernel."""

import json
import sys
from pathlib import Path

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel(startup_timeout=240)
for cell in json.loads(Path(sys.argv[1]).read_text("utf-8"))["cells"]:
    reply = client.execute_interactive("".join(cell["source"]), timeout=240)
    assert reply["content"]["status"] == "ok", reply
manager.shutdown_kernel()
