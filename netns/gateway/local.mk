libnetns_a_SOURCES += \
	netns/gateway/blocked.c netns/gateway/blocked.h \
	netns/gateway/client.c netns/gateway/client.h \
	netns/gateway/dns.c netns/gateway/dns.h \
	netns/gateway/protocol.h

noinst_PROGRAMS += netns/gateway/filter-compiler
netns_gateway_filter_compiler_SOURCES = netns/gateway/filter_compiler.c
netns_gateway_filter_compiler_LDADD = $(SECCOMP_LIBS)

CLEANFILES += netns/gateway/filter.c
netns/gateway/filter.c: netns/gateway/filter-compiler$(EXEEXT)
	$(AM_V_GEN)netns/gateway/filter-compiler$(EXEEXT) >$@.new && mv $@.new $@

pkglibexec_PROGRAMS += ephrun-gateway
ephrun_gateway_SOURCES = \
	netns/gateway/confine.c netns/gateway/confine.h \
	netns/gateway/control.c netns/gateway/control.h \
	netns/gateway/dial.c netns/gateway/dial.h \
	netns/gateway/egress.c netns/gateway/egress.h \
	netns/gateway/exchange.c netns/gateway/exchange.h \
	netns/gateway/filter.h \
	netns/gateway/forward.c netns/gateway/forward.h \
	netns/gateway/inside.c netns/gateway/inside.h \
	netns/gateway/lookup.c netns/gateway/lookup.h \
	netns/gateway/loop.c netns/gateway/loop.h \
	netns/gateway/main.c \
	netns/gateway/netlink.c netns/gateway/netlink.h \
	netns/gateway/policy.c netns/gateway/policy.h \
	netns/gateway/proxy.c netns/gateway/proxy.h \
	netns/gateway/queue.c netns/gateway/queue.h \
	netns/gateway/redirect.c netns/gateway/redirect.h \
	netns/gateway/relay.c netns/gateway/relay.h \
	netns/gateway/resolver.c netns/gateway/resolver.h \
	netns/gateway/stand_in.c netns/gateway/stand_in.h \
	netns/gateway/tunnel.c netns/gateway/tunnel.h
nodist_ephrun_gateway_SOURCES = netns/gateway/filter.c
ephrun_gateway_LDADD = libnetns.a libbase.a $(MNL_LIBS) $(CAP_LIBS)

UNIT_TESTS += tests/unit/gateway_test
tests_unit_gateway_test_LDADD = libnetns.a $(BASE_TEST_LIBS)
