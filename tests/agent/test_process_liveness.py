"""A process has ended only when its last thread has."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

from lab import eventually
from pgdyno_agent.system import processes

OUTLIVES_ITS_FIRST_THREAD = """
import ctypes, socket, threading
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
threading.Thread(target=listener.accept).start()
ctypes.CDLL(None).pthread_exit(None)
"""


def test_a_process_is_alive_while_any_thread_holds_its_port():
    with subprocess.Popen([sys.executable, "-c", OUTLIVES_ITS_FIRST_THREAD], stdout=subprocess.PIPE) as child:
        try:
            port, process = int(child.stdout.readline()), processes.identify(child.pid)
            eventually(lambda: ") Z " in Path(f"/proc/{child.pid}/stat").read_text())
            assert processes.is_alive(process)
            assert processes.stop(process, signal.SIGKILL)
            socket.create_server(("127.0.0.1", port)).close()
        finally:
            child.kill()
