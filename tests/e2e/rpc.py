"""rpc.py COUNT: sends stdin to the supervisor's socket, and prints that many answers, or fewer if it hangs up."""

import json
import os
import socket
import sys
import threading
from contextlib import suppress


def send(connection: socket.socket, data: bytes) -> None:
    with suppress(ConnectionError):
        connection.sendall(data)


def main() -> None:
    wanted = int(sys.argv[1])
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["EPHRUN_HOME"] + "/ephrun.sock")
    sender = threading.Thread(target=send, args=(connection, sys.stdin.buffer.read()))
    sender.start()
    with suppress(ConnectionError), connection.makefile("rb") as lines:
        while wanted and (line := lines.readline().decode()):
            if "method" not in json.loads(line):
                print(line, end="")
                wanted -= 1
    sender.join()


if __name__ == "__main__":
    main()
