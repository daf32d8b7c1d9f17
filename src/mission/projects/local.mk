ephrund_SOURCES += \
	src/mission/projects/project.c src/mission/projects/project.h \
	src/mission/projects/projects.c src/mission/projects/projects.h
