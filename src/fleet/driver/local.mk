ephrund_SOURCES += src/fleet/driver/extension.c
