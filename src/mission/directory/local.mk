ephrund_SOURCES += \
	src/mission/directory/copy.c src/mission/directory/copy.h \
	src/mission/directory/directory.c src/mission/directory/directory.h \
	src/mission/directory/machine.c src/mission/directory/machine.h \
	src/mission/directory/op_export.c \
	src/mission/directory/op_shell.c \
	src/mission/directory/stay.c src/mission/directory/stay.h
