ephrund_SOURCES += src/fleet/link/extension.c
