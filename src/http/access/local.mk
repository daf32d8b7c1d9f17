# For ephrun-httpd too, which then needs $(SODIUM_LIBS).
token_reader_sources = \
	src/http/access/token_file.c src/http/access/token_file.h \
	src/http/access/tokens.c src/http/access/tokens.h
ephrund_SOURCES += $(token_reader_sources) src/http/access/extension.c src/http/access/tokens_edit.c
