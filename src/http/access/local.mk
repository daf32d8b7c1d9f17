ephrund_SOURCES += src/http/access/extension.c
