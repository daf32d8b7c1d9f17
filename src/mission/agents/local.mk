ephrund_SOURCES += $(AGENT_STREAM_SOURCES) \
	src/mission/agents/agents.c src/mission/agents/agents.h \
	src/mission/agents/turn.c

UNIT_TESTS += tests/unit/agent_stream_test
tests_unit_agent_stream_test_SOURCES = tests/unit/agent_stream_test.c $(AGENT_STREAM_SOURCES) \
	src/supervisor/agent/place.c src/supervisor/agent/profile.c
tests_unit_agent_stream_test_LDADD = built_in_profiles.$(OBJEXT) libbase.a $(INIH_LIBS) $(YAJL_LIBS) $(CHECK_LIBS)
