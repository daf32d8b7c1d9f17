libmcp_a_SOURCES += \
	mcp/e2b/commands.c \
	mcp/e2b/e2b.c mcp/e2b/e2b.h \
	mcp/e2b/files.c \
	mcp/e2b/git.c \
	mcp/e2b/lifecycle.c \
	mcp/e2b/logins.c \
	mcp/e2b/place.c \
	mcp/e2b/tools.h \
	mcp/e2b/urls.c \
	mcp/e2b/words.c

EXTRA_DIST += docs/e2b.md
