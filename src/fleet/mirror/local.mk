ephrund_SOURCES += src/fleet/mirror/extension.c
