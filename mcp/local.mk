noinst_LIBRARIES += libmcp.a
libmcp_a_SOURCES = \
	mcp/answer.c mcp/answer.h \
	mcp/documents.c mcp/documents.h \
	mcp/hints.c mcp/hints.h \
	mcp/mapped.c mcp/mapped.h \
	mcp/schema.c mcp/schema.h \
	mcp/server.c mcp/server.h \
	mcp/stdio.c mcp/stdio.h \
	mcp/tally.c mcp/tally.h \
	mcp/task.c mcp/task.h \
	mcp/tools.c mcp/tools.h
MCP_LIBS = libmcp.a

EXTRA_DIST += docs/mcp.md tests/mcp
