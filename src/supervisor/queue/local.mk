ephrund_SOURCES += \
	src/supervisor/queue/checks.c src/supervisor/queue/checks.h \
	src/supervisor/queue/clues.c src/supervisor/queue/clues.h \
	src/supervisor/queue/queue.c src/supervisor/queue/queue.h \
	src/supervisor/queue/round.c src/supervisor/queue/round.h \
	src/supervisor/queue/ticket.h \
	src/supervisor/queue/trial.c src/supervisor/queue/trial.h
