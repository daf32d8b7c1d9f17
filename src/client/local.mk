noinst_LIBRARIES += libclient.a
libclient_a_SOURCES = \
	src/client/call.c src/client/call.h \
	src/client/client.c src/client/client.h \
	src/client/launch.c src/client/launch.h
