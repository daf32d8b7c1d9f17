ephrun_httpd_SOURCES += \
	src/http/mcp/envelope.c src/http/mcp/envelope.h \
	src/http/mcp/post.c src/http/mcp/post.h \
	src/http/mcp/service.c
