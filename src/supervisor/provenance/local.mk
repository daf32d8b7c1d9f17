ephrund_SOURCES += src/supervisor/provenance/routes.c
