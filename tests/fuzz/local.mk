# These parsers are fuzzed also in a build without missions.
AGENT_STREAM_SOURCES = \
	src/mission/agents/format.c src/mission/agents/format.h \
	src/mission/agents/format_claude.c \
	src/mission/agents/format_codex.c \
	src/mission/agents/format_events.c \
	src/mission/agents/format_gemini.c \
	src/mission/agents/format_grok.c \
	src/mission/agents/format_opencode.c \
	src/mission/agents/stream.c src/mission/agents/stream.h \
	src/mission/event.c

FUZZ_SOURCES = \
	tests/fuzz/changes.c \
	tests/fuzz/dns.c \
	tests/fuzz/forges.c \
	tests/fuzz/formats.c \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/git.c \
	tests/fuzz/guest.c \
	tests/fuzz/http.c \
	tests/fuzz/line.c \
	tests/fuzz/link.c \
	tests/fuzz/mcp.c \
	tests/fuzz/models.c \
	tests/fuzz/nspawn.c \
	tests/fuzz/porcelain.c \
	tests/fuzz/reach.c \
	tests/fuzz/rules.c \
	tests/fuzz/screen.c \
	tests/fuzz/settings.c \
	tests/fuzz/share.c \
	tests/fuzz/socket.c \
	tests/fuzz/streams.c \
	tests/fuzz/target.c \
	tests/fuzz/trailer.c \
	tests/fuzz/transfers.c \
	$(AGENT_STREAM_SOURCES) \
	src/mission/broker/server/asking.c src/mission/broker/server/censor.c \
	src/mission/broker/server/tally.c src/mission/broker/server/walk.c \
	src/mission/broker/forge_kind.c src/mission/broker/forge_name.c \
	src/mission/broker/server/forge_push.c src/mission/broker/server/forge_rules.c \
	src/mission/control/trailer.c \
	src/http/reach/answer.c \
	src/fleet/driver/guest/inventory.c src/fleet/driver/guest/receive.c src/fleet/driver/keeper/answer.c \
	src/fleet/driver/wire/frames.c src/fleet/driver/wire/mux.c src/fleet/driver/wire/plan.c \
	src/fleet/mirror/chunks.c src/fleet/mirror/digest.c src/fleet/mirror/entry.c \
	src/fleet/mirror/give.c src/fleet/mirror/memo.c src/fleet/mirror/plant.c \
	src/fleet/mirror/stock.c src/fleet/mirror/take.c src/fleet/mirror/wire.c \
	src/fleet/node.c src/fleet/link/advert.c src/fleet/link/node/channel.c src/fleet/link/node/frame.c \
	src/fleet/remote/news.c \
	src/http/origin.c src/http/server/target.c \
	src/http/transfer/form.c src/http/transfer/range.c \
	src/http/share/router/message.c \
	src/supervisor/git/porcelain.c src/supervisor/git/words.c \
	src/supervisor/agent/login_text.c \
	src/supervisor/agent/place.c \
	src/supervisor/agent/profile.c \
	src/supervisor/connection.c \
	src/supervisor/jobs.c \
	src/supervisor/settings.c \
	src/supervisor/terms.c
FUZZ_LIBS = built_in_profiles.$(OBJEXT) libmcp.a libclient.a libstack.a libgitstate.a libmerge.a libtree.a \
	libruntime.a libnetns.a libcatalog.a libbase.a $(SQLITE_LIBS) $(GIT2_LIBS) $(SODIUM_LIBS) $(SYSTEMD_LIBS) \
	$(INIH_LIBS) $(YAJL_LIBS)

UNIT_TESTS += tests/unit/fuzz_test
tests_unit_fuzz_test_SOURCES = tests/unit/fuzz_test.c $(FUZZ_SOURCES)
tests_unit_fuzz_test_LDADD = $(FUZZ_LIBS) $(CHECK_LIBS)

# It needs clang; tests/fuzz/run builds it.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(FUZZ_SOURCES)
tests_fuzz_fuzzer_LDADD = $(FUZZ_LIBS)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
CLEANFILES += $(EXTRA_PROGRAMS)
