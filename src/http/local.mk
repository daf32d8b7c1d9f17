ephrund_SOURCES += src/http/extension.c
