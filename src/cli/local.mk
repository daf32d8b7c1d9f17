noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	src/cli/attempts.c src/cli/attempts.h \
	src/cli/cli.c src/cli/cli.h \
	src/cli/command_conflicts.c \
	src/cli/command_files.c \
	src/cli/command_journal.c \
	src/cli/command_manage.c \
	src/cli/command_mcp.c \
	src/cli/command_network.c \
	src/cli/command_ports.c \
	src/cli/command_limits.c \
	src/cli/command_image.c \
	src/cli/command_agent.c \
	src/cli/command_provenance.c \
	src/cli/command_fork.c \
	src/cli/command_export.c \
	src/cli/command_mission.c \
	src/cli/command_directory.c \
	src/cli/command_project.c \
	src/cli/command_control.c \
	src/cli/command_secret.c \
	src/cli/command_model.c \
	src/cli/command_library.c \
	src/cli/command_git.c \
	src/cli/command_serve.c \
	src/cli/command_token.c \
	src/cli/command_webhook.c \
	src/cli/command_transfer.c \
	src/cli/command_share.c \
	src/cli/command_node.c \
	src/cli/command_place.c \
	src/cli/command_mirror.c \
	src/cli/command_driver.c \
	src/cli/command_box.c \
	src/cli/library_files.c src/cli/library_files.h \
	src/cli/library_git.c src/cli/library_git.h \
	src/cli/command_usage.c \
	src/cli/complete.c src/cli/complete.h \
	src/cli/console.c src/cli/console.h \
	src/cli/copy.c src/cli/copy.h src/cli/copy_in.c src/cli/copy_out.c \
	src/cli/detach.c src/cli/detach.h \
	src/cli/exit_status.c src/cli/exit_status.h \
	src/cli/feeder.c src/cli/feeder.h \
	src/cli/git_tool.c src/cli/git_tool.h \
	src/cli/help.c src/cli/help.h \
	src/cli/input.c src/cli/input.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/page.c src/cli/page.h \
	src/cli/pager.c src/cli/pager.h \
	src/cli/reference.c src/cli/reference.h \
	src/cli/relay.c src/cli/relay.h \
	src/cli/report.c src/cli/report.h src/cli/report_parts.h \
	src/cli/report_check.c src/cli/report_content.c src/cli/report_lists.c src/cli/report_overlaps.c src/cli/report_work.c \
	src/cli/report_mission.c src/cli/report_mission.h \
	src/cli/run.c src/cli/run.h \
	src/cli/spelling.c src/cli/spelling.h \
	src/cli/standard.c src/cli/standard.h \
	src/cli/terminal.c src/cli/terminal.h \
	src/cli/tunnel.c src/cli/tunnel.h src/cli/tunnel_ssh.c src/cli/tunnel_ssh.h
CLI_LIBS = libcli.a $(MCP_LIBS) libclient.a libcatalog.a libbase.a

bin_PROGRAMS += ephrun
ephrun_SOURCES = src/cli/main.c
ephrun_LDFLAGS = $(AM_LDFLAGS) $(START_LDFLAGS)
ephrun_LDADD = libcli.a $(MCP_LIBS) libclient.a libpackedcatalog.a libcatalog.a libbase.a $(START_YAJL_LIBS)

noinst_PROGRAMS += src/cli/write-reference
src_cli_write_reference_SOURCES = src/cli/reference_main.c
src_cli_write_reference_LDADD = $(CLI_LIBS) $(YAJL_LIBS)

.PHONY: update-docs
update-docs: src/cli/write-reference$(EXEEXT)
	$(AM_V_GEN)src/cli/write-reference >commands.md.new && mv commands.md.new $(srcdir)/docs/commands.md

UNIT_TESTS += tests/unit/invocation_test tests/unit/reference_test tests/unit/relay_test tests/unit/report_test \
	tests/unit/screen_test
CLI_TEST_LIBS = $(CLI_LIBS) $(YAJL_LIBS) $(CHECK_LIBS)
tests_unit_invocation_test_LDADD = $(CLI_TEST_LIBS)
tests_unit_reference_test_LDADD = $(CLI_TEST_LIBS)
tests_unit_relay_test_LDADD = $(CLI_TEST_LIBS)
tests_unit_report_test_LDADD = $(CLI_TEST_LIBS)
tests_unit_screen_test_LDADD = $(CLI_TEST_LIBS)
