ephrund_SOURCES += src/http/transfer/extension.c
