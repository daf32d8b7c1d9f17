ephrund_SOURCES += src/http/webhook/extension.c
