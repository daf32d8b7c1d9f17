BROKER_SHARED_SOURCES = \
	src/mission/broker/books.c src/mission/broker/books.h \
	src/mission/broker/forge_kind.c src/mission/broker/forge_kind.h \
	src/mission/broker/forge_name.c src/mission/broker/forge_name.h \
	src/mission/broker/packet.c src/mission/broker/packet.h \
	src/mission/broker/protocol.h \
	src/mission/broker/url.c src/mission/broker/url.h

ephrund_SOURCES += $(BROKER_SHARED_SOURCES) \
	src/mission/broker/broker.c src/mission/broker/broker.h \
	src/mission/broker/forge.c src/mission/broker/forge.h src/mission/broker/forge_guide.c \
	src/mission/broker/models.c src/mission/broker/models.h \
	src/mission/broker/order.c src/mission/broker/order.h \
	src/mission/broker/pass.c \
	src/mission/broker/process.c src/mission/broker/process.h

pkglibexec_PROGRAMS += ephrun-broker
ephrun_broker_SOURCES = $(BROKER_SHARED_SOURCES) src/mission/secrets/seal.c \
	src/mission/broker/server/asking.c src/mission/broker/server/asking.h \
	src/mission/broker/server/censor.c src/mission/broker/server/censor.h \
	src/mission/broker/server/tally.c src/mission/broker/server/tally.h \
	src/mission/broker/server/unheard.c src/mission/broker/server/unheard.h \
	src/mission/broker/server/dialect.c src/mission/broker/server/dialect.h \
	src/mission/broker/server/walk.c src/mission/broker/server/walk.h \
	src/mission/broker/server/call.c src/mission/broker/server/call.h \
	src/mission/broker/server/cashier.c src/mission/broker/server/cashier.h \
	src/mission/broker/server/chain.c src/mission/broker/server/chain.h \
	src/mission/broker/server/client.c src/mission/broker/server/client.h \
	netns/confine_caller.c netns/confine_caller.h \
	src/mission/broker/server/exchange.c src/mission/broker/server/exchange.h \
	src/mission/broker/server/forge.c \
	src/mission/broker/server/forge_call.c src/mission/broker/server/forge_call.h \
	src/mission/broker/server/forge_push.c src/mission/broker/server/forge_push.h \
	src/mission/broker/server/forge_rules.c src/mission/broker/server/forge_rules.h \
	src/mission/broker/server/loop.c src/mission/broker/server/loop.h \
	src/mission/broker/server/main.c \
	src/mission/broker/server/models.c \
	src/mission/broker/server/parcel.c src/mission/broker/server/parcel.h \
	src/mission/broker/server/provider.c src/mission/broker/server/provider.h \
	src/mission/broker/server/queue.c src/mission/broker/server/queue.h \
	src/mission/broker/server/relay.c src/mission/broker/server/relay.h
ephrun_broker_LDADD = libstack.a libnetns.a libbase.a \
	$(CURL_LIBS) $(MHD_LIBS) $(SQLITE_LIBS) $(SODIUM_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS) $(ZLIB_LIBS)

UNIT_TESTS += tests/unit/forge_test
tests_unit_forge_test_SOURCES = tests/unit/forge_test.c \
	src/mission/broker/forge_kind.c src/mission/broker/forge_name.c \
	src/mission/broker/server/forge_push.c src/mission/broker/server/forge_rules.c
tests_unit_forge_test_LDADD = libnetns.a $(BASE_TEST_LIBS)
