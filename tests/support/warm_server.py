"""A program that imports all of sgxperf once, and forks for each command that it is sent.

Its arguments are the descriptor of its connection and the `sgxperf` script. See warm_start.py.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import runpy
import signal
import sys
import tempfile
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path

_LOADED_ON_FIRST_USE = ("numpy.ma", "numpy.random", "PIL.PngImagePlugin")


def warm_up():
    """Fills only the caches that no input changes: modules, templates and the EDL's grammar."""
    import sgxperf
    from sgxperf.edl import load_interface
    from sgxperf.render.html.page import _environment

    for module in pkgutil.walk_packages(sgxperf.__path__, "sgxperf."):
        importlib.import_module(module.name)
    for name in _LOADED_ON_FIRST_USE:
        importlib.import_module(name)
    for name in _environment().list_templates(["j2", "css"]):
        _environment().get_template(name)
    with tempfile.NamedTemporaryFile("w", suffix=".edl") as edl:
        print("enclave { trusted { public void ecall(void); }; };", file=edl, flush=True)
        load_interface(edl.name)


def serve(connection):
    """Returns only in a child, with the words of its command."""
    while True:
        try:
            words, folder, environment, umask, timeout_s = connection.recv()
        except EOFError:
            os._exit(0)
        streams = {number: recv_handle(connection) for number in (1, 2)}
        if (child := os.fork()) == 0:
            connection.close()
            for number, stream in streams.items():
                os.dup2(stream, number)
                os.close(stream)
            os.chdir(folder)
            os.umask(umask)
            os.environ.clear()
            os.environ.update(environment)
            signal.alarm(timeout_s)
            return words
        for stream in streams.values():
            os.close(stream)
        connection.send(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def leave(statuses):
    """Ends a command where Python would go on to take each module apart, which is slow."""
    if statuses:
        gc.collect()  # what fails in a finaliser is still printed
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(*statuses)


def main(descriptor, script):
    statuses = []
    atexit.register(leave, statuses)  # the first to be registered is the last to run
    sys.path[0] = str(Path(script).parent)
    gc.disable()
    warm_up()
    # A child's search for garbage would otherwise copy every page of these objects.
    gc.freeze()
    gc.enable()
    # The end of the output tells the client that all is loaded.
    for number in (1, 2):
        os.dup2(0, number)
    sys.argv[1:] = serve(Connection(int(descriptor)))
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ending:
        if isinstance(ending.code, int):
            statuses.append(ending.code)
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
