ephrund_SOURCES += src/fleet/driver/driver.h src/fleet/driver/extension.c
