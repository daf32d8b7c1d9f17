noinst_LIBRARIES += libclient.a
libclient_a_SOURCES = \
	src/client/call.c src/client/call.h \
	src/client/client.c src/client/client.h \
	src/client/hand_over.c src/client/hand_over.h \
	src/client/launch.c src/client/launch.h \
	src/client/remote.c src/client/remote.h

UNIT_TESTS += tests/unit/call_test
tests_unit_call_test_LDADD = libclient.a libcatalog.a libbase.a $(YAJL_LIBS) $(CHECK_LIBS)
