libcli_a_SOURCES += \
	src/cli/setup/command.c
