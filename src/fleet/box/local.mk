ephrund_SOURCES += src/fleet/box/extension.c
