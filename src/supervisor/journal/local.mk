ephrund_SOURCES += \
	src/supervisor/journal/journal.h \
	src/supervisor/journal/ledger.c src/supervisor/journal/ledger.h \
	src/supervisor/journal/op_events.c \
	src/supervisor/journal/op_health.c \
	src/supervisor/journal/op_operations.c \
	src/supervisor/journal/routes.c
