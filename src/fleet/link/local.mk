ephrund_SOURCES += src/fleet/link/extension.c src/fleet/link/link.h src/fleet/link/nodes.h src/fleet/link/parcel.h
