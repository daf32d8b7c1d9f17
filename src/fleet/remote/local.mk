ephrund_SOURCES += src/fleet/remote/extension.c
