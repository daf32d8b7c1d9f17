ephrund_SOURCES += \
	src/supervisor/git/explain.c src/supervisor/git/explain.h \
	src/supervisor/git/porcelain.c src/supervisor/git/porcelain.h \
	src/supervisor/git/routes.c \
	src/supervisor/git/run.c src/supervisor/git/run.h \
	src/supervisor/git/words.c src/supervisor/git/words.h
