ephrund_SOURCES += src/http/extension.c src/http/serve.h
