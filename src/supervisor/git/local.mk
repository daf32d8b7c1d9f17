ephrund_SOURCES += src/supervisor/git/routes.c
