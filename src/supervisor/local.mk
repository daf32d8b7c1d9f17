bin_PROGRAMS += ephrund
ephrund_SOURCES = \
	src/supervisor/bind_guard.c \
	src/supervisor/binds.c src/supervisor/binds.h \
	src/supervisor/branching.c src/supervisor/branching.h \
	src/supervisor/command.c src/supervisor/command.h \
	src/supervisor/command_record.c src/supervisor/command_record.h \
	src/supervisor/connection.c src/supervisor/connection.h \
	src/supervisor/dispatch.c src/supervisor/dispatch.h \
	src/supervisor/enrolment.c src/supervisor/enrolment.h \
	src/supervisor/extension.c src/supervisor/extension.h \
	src/supervisor/facility.c src/supervisor/facility.h \
	src/supervisor/home_user.c src/supervisor/home_user.h \
	src/supervisor/idempotency.c src/supervisor/idempotency.h \
	src/supervisor/inside.c src/supervisor/inside.h \
	src/supervisor/isolation.c \
	src/supervisor/jobs.c src/supervisor/jobs.h \
	src/supervisor/launch.c src/supervisor/launch.h \
	src/supervisor/listener.c src/supervisor/listener.h \
	src/supervisor/lock.h \
	src/supervisor/loop.c src/supervisor/loop.h \
	src/supervisor/main.c \
	src/supervisor/op_commands.c \
	src/supervisor/applying.c src/supervisor/applying.h \
	src/supervisor/op_merge.c \
	src/supervisor/op_update.c src/supervisor/op_update.h \
	src/supervisor/op_review.c \
	src/supervisor/op_run.c src/supervisor/op_run.h \
	src/supervisor/op_sessions.c \
	src/supervisor/op_system.c \
	src/supervisor/operations.h \
	src/supervisor/overlaps.c src/supervisor/overlaps.h \
	src/supervisor/own_call.c src/supervisor/own_call.h \
	src/supervisor/publishing.c src/supervisor/publishing.h \
	src/supervisor/recovery.c src/supervisor/recovery.h \
	src/supervisor/registry.c src/supervisor/registry.h \
	src/supervisor/render.c src/supervisor/render.h \
	src/supervisor/request.c src/supervisor/request.h \
	src/supervisor/retry.c src/supervisor/retry.h \
	src/supervisor/reviewed.c src/supervisor/reviewed.h \
	src/supervisor/sandbox.c src/supervisor/sandbox.h \
	src/supervisor/session.c src/supervisor/session.h \
	src/supervisor/session_terms.c src/supervisor/session_terms.h \
	src/supervisor/settings.c src/supervisor/settings.h \
	src/supervisor/settle.c src/supervisor/settle.h \
	src/supervisor/unrecorded.c src/supervisor/unrecorded.h \
	src/supervisor/spare.c src/supervisor/spare.h \
	src/supervisor/start.c src/supervisor/start.h \
	src/supervisor/target.c src/supervisor/target.h \
	src/supervisor/store/doctor.c src/supervisor/store/doctor.h \
	src/supervisor/store/label.c src/supervisor/store/label.h \
	src/supervisor/supervisor.c src/supervisor/supervisor.h \
	src/supervisor/terms.c src/supervisor/terms.h \
	src/supervisor/tidy.c src/supervisor/tidy.h \
	src/supervisor/waiting.c src/supervisor/waiting.h
ephrund_LDADD = libstack.a libgitstate.a libmerge.a libtree.a libruntime.a libnetns.a libcatalog.a libbase.a \
	$(SQLITE_LIBS) $(GIT2_LIBS) $(SODIUM_LIBS) $(SYSTEMD_LIBS) $(INIH_LIBS) $(NL_LIBS) $(MNL_LIBS) $(CAP_LIBS) $(YAJL_LIBS)

UNIT_TESTS += tests/unit/bare_test
tests_unit_bare_test_SOURCES = tests/unit/bare_test.c src/supervisor/extension.c
tests_unit_bare_test_CPPFLAGS = $(AM_CPPFLAGS) -UWITH_MISSIONS -UWITH_HTTP -UWITH_FLEET
tests_unit_bare_test_LDADD = $(BASE_TEST_LIBS)
