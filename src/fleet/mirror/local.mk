ephrund_SOURCES += src/fleet/mirror/extension.c src/fleet/mirror/mirror.h
