noinst_LIBRARIES += libnetns.a
libnetns_a_SOURCES = netns/loopback.c netns/loopback.h
