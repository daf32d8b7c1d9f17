noinst_LIBRARIES += libruntime.a
libruntime_a_SOURCES = \
	runtime/bounds.c runtime/bounds.h \
	runtime/cgroup.c runtime/cgroup.h \
	runtime/cgroup_scope.c runtime/cgroup_scope.h \
	runtime/cgroup_tree.c runtime/cgroup_tree.h \
	runtime/child.c runtime/child.h \
	runtime/connection.h \
	runtime/diagnosis.c runtime/diagnosis.h \
	runtime/environment.c \
	runtime/files/call.c runtime/files/call.h \
	runtime/files/channel.c \
	runtime/files/edit.c runtime/files/edit.h \
	runtime/files/window.c runtime/files/window.h \
	runtime/log.c runtime/log.h \
	runtime/low_fd.c runtime/low_fd.h \
	runtime/namespaces.c runtime/namespaces.h \
	runtime/nspawn.c runtime/nspawn.h \
	runtime/nspawn_syntax.c runtime/nspawn_syntax.h \
	runtime/probe.c runtime/probe.h \
	runtime/reaper.c runtime/reaper.h \
	runtime/redaction.c runtime/redaction.h \
	runtime/requests.c \
	runtime/routeless.c runtime/routeless.h \
	runtime/runtime.c runtime/runtime.h \
	runtime/standin.h \
	runtime/toolchains.c runtime/toolchains.h \
	runtime/usage.c runtime/usage.h \
	runtime/wire.c runtime/wire.h

noinst_PROGRAMS += runtime/filter-compiler
runtime_filter_compiler_SOURCES = runtime/filter_compiler.c
runtime_filter_compiler_LDADD = $(SECCOMP_LIBS)

CLEANFILES += runtime/filters.c
runtime/filters.c: runtime/filter-compiler$(EXEEXT)
	$(AM_V_GEN)runtime/filter-compiler$(EXEEXT) >$@.new && mv $@.new $@

pkglibexec_PROGRAMS += ephrun-init
ephrun_init_SOURCES = \
	runtime/init/binds.c runtime/init/binds.h \
	runtime/init/bounds.c runtime/init/bounds.h \
	runtime/init/client.c runtime/init/client.h \
	runtime/init/command.c runtime/init/command.h \
	runtime/init/confine.c runtime/init/confine.h \
	runtime/init/control.c runtime/init/control.h \
	runtime/init/door.c runtime/init/door.h \
	runtime/init/etc.c \
	runtime/init/file_actions.c runtime/init/file_actions.h \
	runtime/init/file_agent.c runtime/init/file_agent.h \
	runtime/init/filters.h \
	runtime/init/freezer.c runtime/init/freezer.h \
	runtime/init/home.c \
	runtime/init/image.c runtime/init/image.h \
	runtime/init/job.c runtime/init/job.h \
	runtime/init/last_words.c runtime/init/last_words.h \
	runtime/init/loop.c runtime/init/loop.h \
	runtime/init/main.c \
	runtime/init/measure.c runtime/init/measure.h \
	runtime/init/names.c \
	runtime/init/ownership.c runtime/init/ownership.h \
	runtime/init/place.c runtime/init/place.h \
	runtime/init/porter.c runtime/init/porter.h \
	runtime/init/processes.c runtime/init/processes.h \
	runtime/init/rebuild.c runtime/init/rebuild.h \
	runtime/init/relay.c \
	runtime/init/renamer.c runtime/init/renamer.h \
	runtime/init/root.c runtime/init/root.h \
	runtime/init/stage.c runtime/init/stage.h \
	runtime/init/superuser.c \
	runtime/init/tool_settings.c \
	runtime/init/visitors.c runtime/init/visitors.h
nodist_ephrun_init_SOURCES = runtime/filters.c
ephrun_init_LDFLAGS = $(AM_LDFLAGS) $(START_LDFLAGS)
ephrun_init_LDADD = libruntime.a libbase.a $(CAP_LIBS)

UNIT_TESTS += tests/unit/log_test tests/unit/nspawn_test tests/unit/redaction_test tests/unit/runtime_command_test \
	tests/unit/runtime_root_test
tests_unit_log_test_LDADD = libruntime.a libbase.a $(CHECK_LIBS)
tests_unit_nspawn_test_LDADD = libruntime.a libbase.a $(CHECK_LIBS)
tests_unit_redaction_test_LDADD = libruntime.a libbase.a $(CHECK_LIBS)
tests_unit_runtime_command_test_LDADD = libruntime.a libbase.a $(CHECK_LIBS)
tests_unit_runtime_root_test_LDADD = libruntime.a libnetns.a libbase.a $(NL_LIBS) $(CHECK_LIBS)
EXTRA_tests_unit_runtime_command_test_DEPENDENCIES = ephrun-init$(EXEEXT)
EXTRA_tests_unit_runtime_root_test_DEPENDENCIES = ephrun-init$(EXEEXT)

EXTRA_DIST += tests/unit/session_fixture.h
