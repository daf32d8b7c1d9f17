ephrund_SOURCES += src/http/share/extension.c
