ephrund_SOURCES += \
	src/mission/projects/projects.c src/mission/projects/projects.h
