"""access_sweep.py FACTS: makes every call of the catalog with tokens that must not get far. See e2e/tokens.cases.

FACTS is a JSON file: `own`, the sandbox of the tenant acme; `foreign`, the names of another tenant's things; and for
calls over HTTP, `url` and `tokens`. The catalog is read from docs/commands.md, which a unit test keeps true.
"""

import http.client
import json
import os
import re
import socket
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Optional
from urllib.parse import urlsplit

Params = dict[str, Any]
# With who calls, the method and its params. Gives the result, or {"error": ...}.
Call = Callable[[str, str, Params], Params]

DOCS = Path(__file__).resolve().parents[2] / "docs"
GROUPS = ["runtime", "management", "observability", "missions"]
CALLERS: dict[str, Params] = {
    **{group: {"groups": [group]} for group in GROUPS},
    "all": {"groups": GROUPS},
    "acme": {"groups": GROUPS, "tenant": "acme"},
}
SHARED = {"sandbox.ls": GROUPS, **dict.fromkeys(["mission.ls", "project.ls"], ["observability", "missions"])}
SAMPLES: Params = {"string": "x", "integer": 1, "boolean": True, "object": {"network": "host"}}
NOWHERE = "ffffffffffff"
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602


@dataclass
class Operation:
    name: str
    mutates: bool
    types: dict[str, str]

    def sample(self, argument: str) -> Any:
        kind = self.types[argument]
        value = "sh" if argument == "agent" else SAMPLES[kind.removesuffix("[]")]
        return [value] if kind.endswith("[]") else value


def read_catalog() -> Iterator[Operation]:
    for section in re.split(r"^## ", (DOCS / "commands.md").read_text(), flags=re.M):
        method = re.search(r"^Method `([\w.]+)`(; a mutation)?", section, re.M)
        if method:
            rows = re.findall(r"^\| (?:`[^`]*`[^|]*)? ?\| `(\w+)` \| ([a-z]+(?:\[\])?)", section, re.M)
            yield Operation(method[1], bool(method[2]), dict(rows))


def read_promised(heading: str) -> set[str]:
    """The names in the first column of the table of docs/tokens.md that has this heading."""
    table = (DOCS / "tokens.md").read_text().split(f"| {heading} |")[1].split("\n\n")[0]
    return {name for row in table.splitlines()[2:] for name in re.findall(r"`([\w.]+)`", row.split("|")[1])}


class Socket:
    def __init__(self) -> None:
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(os.environ["EPHRUN_HOME"] + "/ephrun.sock")
        self.lines = self.connection.makefile("rb")

    def exchange(self, caller: str, method: str, params: Params) -> Params:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "access": CALLERS[caller]}}
        self.connection.sendall(json.dumps(request).encode() + b"\n")
        while "method" in (message := json.loads(self.lines.readline())):
            continue
        return dict(message)

    def call(self, caller: str, method: str, params: Params) -> Params:
        message = self.exchange(caller, method, params)
        return {"error": message["error"]["data"]} if "error" in message else dict(message["result"])

    def serves(self, operation: Operation) -> bool:
        """Some commands are carried out by `ephrun` itself."""
        return bool(self.exchange("observability", operation.name, {"?": 0})["error"]["code"] != METHOD_NOT_FOUND)

    def complete(self, operation: Operation, wanted: Params) -> Params:
        """Adds to `wanted` what the catalog demands, so that only the token can be the cause of a refusal."""
        params = dict(wanted)
        for _ in range(20):
            aimless = {**params, "sandbox_id": NOWHERE} if "sandbox_id" in operation.types else params
            error = self.exchange("observability", operation.name, aimless).get("error", {})
            if error.get("code") != INVALID_PARAMS:
                return params
            mend(operation, params, wanted, error["message"])
        raise AssertionError(f"no valid call of {operation.name} has {wanted}: {error}")


def mend(operation: Operation, params: Params, wanted: Params, complaint: str) -> None:
    def put(name: str, value: Any) -> None:
        params[name] = [value] if operation.types[name].endswith("[]") else value

    if found := re.match(r"each of '(\w+)' needs '(\w+)'", complaint):
        put(found[1], {**params[found[1]][0], found[2]: "x"})
    elif found := re.match(r"'(\w+)' has no member", complaint):
        put(found[1], {})
    elif found := re.search(r"needs '(\w+)'$", complaint):
        params[found[1]] = operation.sample(found[1])
    elif found := re.match(r"'(\w+)' must be one of .*?([\w-]+), not", complaint):
        put(found[1], found[2])
    elif found := re.match(r"'(\w+)' and '(\w+)' cannot be used together", complaint):
        del params[found[2] if found[1] in wanted else found[1]]


def over_http(url: str, tokens: dict[str, str]) -> Call:
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def call(caller: str, method: str, params: Params) -> Params:
        headers = {"Authorization": f"Bearer {tokens[caller]}", "Content-Type": "application/json"}
        connection.request("POST", f"/api/v1/{method}", json.dumps(params), headers)
        response = connection.getresponse()
        answer = dict(json.load(response))
        status = {"forbidden": 403, "not_found": 404}.get(answer.get("error", {}).get("code"), response.status)
        assert response.status == status, (method, response.status, answer)
        return answer

    return call


def missing_group(answer: Params) -> Optional[str]:
    error = answer.get("error", {})
    found = re.search(r"needs a token with the group (\w+)", error.get("message", ""))
    return found[1] if found and error["code"] == "forbidden" else None


@dataclass
class Sweep:
    catalog: list[Operation]
    socket: Socket
    call: Call

    def aimless(self, operation: Operation, wanted: Params) -> Params:
        place = {"sandbox_id": NOWHERE} if "sandbox_id" in operation.types else {}
        return self.socket.complete(operation, {**place, **wanted})

    def groups(self) -> list[Operation]:
        """But for SHARED, an operation is open to one group at most, which a refusal names. Gives the open ones."""
        promised = read_promised("operations")
        opened = []
        for operation in self.catalog:
            params = self.aimless(operation, {})
            missing = {group: missing_group(self.call(group, operation.name, params)) for group in GROUPS}
            admitted = [group for group in GROUPS if not missing[group]]
            assert not (operation.mutates and "observability" in admitted), operation.name
            assert not (admitted and operation.name in promised), operation.name
            if operation.name in SHARED:
                assert admitted == SHARED[operation.name], (operation.name, admitted)
            else:
                assert len(admitted) <= 1, (operation.name, admitted)
                needed = admitted[0] if admitted else "admin"
                assert needed in missing.values() and {*missing.values()} <= {None, needed, *GROUPS}, operation.name
            if admitted:
                opened.append(operation)
            else:
                assert missing_group(self.call("all", operation.name, params)) == "admin", operation.name
        return opened

    def arguments(self, opened: list[Operation]) -> int:
        """An argument that grants something is refused in whichever operation has it."""
        promised = read_promised("arguments")
        tried = 0
        for operation in opened:
            for name in operation.types:
                if name in promised or f"{operation.name}.{name}" in promised:
                    params = self.aimless(operation, {name: operation.sample(name)})
                    answer = self.call("all", operation.name, params)
                    assert missing_group(answer) == "admin", (operation.name, params, answer)
                    tried += 1
        return tried

    def tenants(self, own: str, foreign: dict[str, str]) -> int:
        """Naming another tenant's thing is answered as naming nothing is, and no answer speaks of that tenant."""
        naming = {"sandbox_id": ["sandbox"], "id": ["sandbox", "operation", "key"], "trace_id": ["operation", "key"],
                  "slug": ["slug"], "mission_id": ["mission"]}
        tried = 0
        for operation in self.catalog:
            home = {"sandbox_id": own} if "sandbox_id" in operation.types else {}
            if not operation.mutates:
                answer = json.dumps(self.call("acme", operation.name, self.socket.complete(operation, home)))
                assert not any(text in answer for text in foreign.values()), (operation.name, answer)
            for name in naming.keys() & operation.types.keys():
                for real in (foreign[kind] for kind in naming[name]):
                    fake = real[:-4] + "zzzz"
                    params = self.socket.complete(operation, {**home, name: fake})
                    wanted = json.dumps(self.call("acme", operation.name, params)).replace(fake, real)
                    got = json.dumps(self.call("acme", operation.name, {**params, name: real}))
                    assert got == wanted, (operation.name, name, got, wanted)
                    tried += 1
        return tried


def main() -> None:
    facts = json.loads(Path(sys.argv[1]).read_text())
    supervisor = Socket()
    call = over_http(facts["url"], facts["tokens"]) if "url" in facts else supervisor.call
    catalog = [operation for operation in read_catalog() if supervisor.serves(operation)]
    sweep = Sweep(catalog, supervisor, call)
    opened = sweep.groups()
    counts = len(catalog), len(opened), sweep.arguments(opened), sweep.tenants(facts["own"], facts["foreign"])
    print("%d operations, %d open to a group; %d arguments refused; %d calls across tenants" % counts)
    assert min(counts) > 80, "the catalog was not read whole"


if __name__ == "__main__":
    main()
