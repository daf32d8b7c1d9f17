ephrund_SOURCES += \
	src/mission/library/edition.c src/mission/library/edition.h \
	src/mission/library/furnish.c \
	src/mission/library/library.c src/mission/library/library.h
