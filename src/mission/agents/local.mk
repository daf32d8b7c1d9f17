ephrund_SOURCES += \
	src/mission/agents/agents.c src/mission/agents/agents.h
