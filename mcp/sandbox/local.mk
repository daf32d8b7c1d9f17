libmcp_a_SOURCES += \
	mcp/sandbox/sandbox.c mcp/sandbox/sandbox.h \
	mcp/sandbox/tools.c
