"""restore_race.py SANDBOX SESSION FILE: tries to read FILE in a session just as that is restored. See e2e/tokens.cases.

The token in $TOKEN may discard and restore the session, but not run anything in it. The server is at $URL.
"""

import http.client
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

ROUNDS = 5
READERS = 4


def call(operation: str, **params: Any) -> dict[str, Any]:
    connection = http.client.HTTPConnection(urlsplit(os.environ["URL"]).netloc)
    connection.request("POST", f"/api/v1/{operation}", json.dumps({"sandbox_id": sys.argv[1], **params}),
                       {"Authorization": f"Bearer {os.environ['TOKEN']}"})
    return dict(json.load(connection.getresponse()))


def read_until_there(reader: str) -> dict[str, Any]:
    """A key is recorded between the first look at the session and its use, which leaves more time."""
    tries = 0
    while True:
        tries += 1
        answer = call("exec", workspace_session_id=sys.argv[2], argv=["cat", sys.argv[3]], wait=True,
                      idempotency_key=f"{reader}-{tries}")
        if answer.get("error", {}).get("code") != "not_found":
            return answer


def main() -> None:
    with ThreadPoolExecutor(READERS) as pool:
        for turn in range(ROUNDS):
            assert call("discard", sessions=[sys.argv[2]])["discarded"]
            answers = pool.map(read_until_there, [f"race-{turn}-{reader}" for reader in range(READERS)])
            assert "error" not in call("restore", session=sys.argv[2])
            for answer in answers:
                assert answer.get("error", {}).get("code") == "forbidden", answer


if __name__ == "__main__":
    main()
