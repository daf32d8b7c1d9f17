noinst_LIBRARIES += libnetns.a
libnetns_a_SOURCES = netns/loopback.c netns/loopback.h

libnetns_a_SOURCES += \
	netns/address.c netns/address.h \
	netns/capabilities.h \
	netns/presets.c netns/presets.h \
	netns/rules.c netns/rules.h
UNIT_TESTS += tests/unit/rules_test
tests_unit_rules_test_LDADD = libnetns.a $(BASE_TEST_LIBS)

libnetns_a_SOURCES += \
	netns/listening.c netns/listening.h \
	netns/proxy_http.c netns/proxy_http.h \
	netns/upstream.c netns/upstream.h
UNIT_TESTS += tests/unit/listening_test tests/unit/proxy_test
tests_unit_listening_test_LDADD = libnetns.a $(NL_LIBS) $(MNL_LIBS) $(BASE_TEST_LIBS)
tests_unit_proxy_test_LDADD = libnetns.a $(BASE_TEST_LIBS)
