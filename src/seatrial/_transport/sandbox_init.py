"""The first process inside the sandbox. It starts the server, and reports how it ended.

bubblewrap alone would report a signal as an exit code, hold the server's pipes open, and end its children with it. All
three would hide what `vet` looks for. This file runs as a script, with the standard library alone.
"""

import marshal
import os
import signal
import sys


def main() -> None:
    argv, env, cwd, streams, reports = marshal.load(sys.stdin.buffer)
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):  # as they were before Python changed them
        signal.signal(number, signal.SIG_DFL)
    for descriptor in (*streams, reports):
        os.set_inheritable(descriptor, False)
    # The server gets a parent of its own, since some take a parent with the id 1 to mean that their client has died.
    if os.fork() == 0:
        _watch(argv, env, cwd, streams, reports)
        os._exit(0)
    for descriptor in (*streams, reports):
        os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the orphans that come to us
    # Stdin ends when seatrial does, even by SIGKILL, and with this process the kernel ends all others in the sandbox.
    # bubblewrap's --die-with-parent would act as soon as the thread that started it has ended.
    os.read(0, 1)
    os._exit(0)


def _watch(argv: list[str], env: dict[str, str], cwd: str, streams: list[int], reports: int) -> None:
    """Report three times: from the server's own process, then the errno of its start or 0, then its exit code."""
    failure, failure_input = os.pipe()
    if (server := os.fork()) == 0:
        try:
            os.setsid()
            os.write(reports, b"0")  # the kernel adds the id that this process has outside
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
            os.chdir(cwd)
            os.execvpe(argv[0], argv, env)
        except (OSError, ValueError) as error:
            os.write(failure_input, b"%d" % getattr(error, "errno", 22))  # EINVAL, as for a NUL in an argument
        finally:
            os._exit(127)
    for descriptor in (*streams, failure_input):
        os.close(descriptor)
    os.write(reports, os.read(failure, 16) or b"0")
    os.write(reports, b"%d" % os.waitstatus_to_exitcode(os.waitpid(server, 0)[1]))


if __name__ == "__main__":
    main()
