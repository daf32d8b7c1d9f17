ephrund_SOURCES += src/fleet/node.c src/fleet/node.h src/fleet/place/extension.c
