ephrund_SOURCES += \
	src/fleet/link/advert.c src/fleet/link/advert.h \
	src/fleet/link/call.c \
	src/fleet/link/config.c src/fleet/link/config.h \
	src/fleet/link/extension.c \
	src/fleet/link/link.h \
	src/fleet/link/machine.c src/fleet/link/machine.h \
	src/fleet/link/member.c src/fleet/link/member.h \
	src/fleet/link/message.c src/fleet/link/message.h \
	src/fleet/link/nodes.h \
	src/fleet/link/parcel.c src/fleet/link/parcel.h \
	src/fleet/link/peers.c src/fleet/link/peers.h \
	src/fleet/link/ping.c src/fleet/link/ping.h \
	src/fleet/link/process.c src/fleet/link/process.h \
	src/fleet/link/protocol.c src/fleet/link/protocol.h \
	src/fleet/link/serve.c src/fleet/link/serve.h \
	src/fleet/link/stream_kind.h

pkglibexec_PROGRAMS += ephrun-node
ephrun_node_SOURCES = netns/confine_caller.c src/fleet/link/protocol.c \
	src/fleet/link/node/buckets.c src/fleet/link/node/buckets.h \
	src/fleet/link/node/channel.c src/fleet/link/node/channel.h \
	src/fleet/link/node/clerk.c src/fleet/link/node/clerk.h \
	src/fleet/link/node/confine.c src/fleet/link/node/confine.h \
	src/fleet/link/node/frame.c src/fleet/link/node/frame.h \
	src/fleet/link/node/keeper.c src/fleet/link/node/keeper.h \
	src/fleet/link/node/lease.c src/fleet/link/node/lease.h \
	src/fleet/link/node/main.c \
	src/fleet/link/node/roster.c src/fleet/link/node/roster.h \
	src/fleet/link/node/self.h \
	src/fleet/link/node/server.c src/fleet/link/node/server.h \
	src/fleet/link/node/switchboard.c src/fleet/link/node/switchboard.h
ephrun_node_LDADD = libbase.a $(NATS_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS)

fleetdir = $(pkgdatadir)/fleet
dist_fleet_SCRIPTS = contrib/fleet/ephrun-fleet-setup

UNIT_TESTS += tests/unit/link_test
tests_unit_link_test_SOURCES = tests/unit/link_test.c src/fleet/link/message.c src/fleet/link/parcel.c \
	src/fleet/link/node/channel.c src/fleet/link/node/frame.c
tests_unit_link_test_LDADD = libbase.a $(SODIUM_LIBS) $(YAJL_LIBS) $(CHECK_LIBS)
