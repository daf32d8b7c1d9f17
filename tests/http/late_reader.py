"""
Opens a stream and then leaves it unread: late_reader.py PORT TOKEN PATH DIRECTORY. It makes DIRECTORY/ready once the
stream has begun, and copies the stream to stdout from when DIRECTORY/read is there.
"""

import http.client
import socket
import sys
import time
from pathlib import Path


def main() -> None:
    port, token, path, directory = sys.argv[1:]
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    connection.sock = socket.socket()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    # The kernel sizes the sender's buffer by this.
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
    connection.sock.connect(("127.0.0.1", int(port)))
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    Path(directory, "ready").touch()
    while not Path(directory, "read").exists():
        time.sleep(0.05)
    while data := response.read1(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
