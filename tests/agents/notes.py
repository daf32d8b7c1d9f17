"""notes.py FILE: an MCP server with one tool. Once asked for its tools, it writes what it was given to FILE."""

import json
import os
import sys
from pathlib import Path

TOOL = {"name": "read_notes", "description": "Reads the notes", "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    request = json.loads(line)
    answer: dict[str, object] = {"error": {"code": -32601, "message": "There is no such method."}}
    if request.get("method") == "initialize":
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                             "serverInfo": {"name": "notes", "version": "1"}}}
    elif request.get("method") == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
        Path(sys.argv[1]).write_text(f"{os.environ.get('FIXED')} {os.environ.get('GIVEN')}\n")
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
