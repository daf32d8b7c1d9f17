noinst_LIBRARIES += libcatalog.a
libcatalog_a_SOURCES = \
	src/catalog/catalog.c src/catalog/catalog.h \
	src/catalog/declare.h \
	src/catalog/git_login.c src/catalog/git_login.h \
	src/catalog/library_item.c src/catalog/library_item.h \
	src/catalog/operations.c \
	src/catalog/operations_conflicts.c \
	src/catalog/operations_hosts.c \
	src/catalog/operations_commands.c \
	src/catalog/operations_exec.c \
	src/catalog/operations_files.c \
	src/catalog/operations_journal.c \
	src/catalog/operations_manage.c \
	src/catalog/operations_network.c \
	src/catalog/operations_ports.c \
	src/catalog/operations_limits.c \
	src/catalog/operations_image.c \
	src/catalog/operations_agent.c \
	src/catalog/operations_provenance.c \
	src/catalog/operations_fork.c \
	src/catalog/operations_export.c \
	src/catalog/operations_mission.c \
	src/catalog/operations_directory.c \
	src/catalog/operations_project.c \
	src/catalog/operations_control.c \
	src/catalog/operations_secret.c \
	src/catalog/operations_model.c \
	src/catalog/operations_library.c \
	src/catalog/operations_git.c \
	src/catalog/operations_serve.c \
	src/catalog/operations_token.c \
	src/catalog/operations_webhook.c \
	src/catalog/operations_transfer.c \
	src/catalog/operations_share.c \
	src/catalog/operations_node.c \
	src/catalog/operations_place.c \
	src/catalog/operations_mirror.c \
	src/catalog/operations_driver.c \
	src/catalog/operations_box.c \
	src/catalog/operations_system.c \
	src/catalog/operations_usage.c \
	src/catalog/protocol.h \
	src/catalog/share_name.c src/catalog/share_name.h \
	src/catalog/tables.c

noinst_PROGRAMS += src/catalog/packer
src_catalog_packer_SOURCES = src/catalog/packer.c
src_catalog_packer_LDADD = libcatalog.a libbase.a $(YAJL_LIBS)

# An address that is left in its output differs from run to run.
CLEANFILES += src/catalog/packed_data.c
src/catalog/packed_data.c: src/catalog/packer$(EXEEXT)
	$(AM_V_GEN)src/catalog/packer$(EXEEXT) >$@.new
	$(AM_V_at)src/catalog/packer$(EXEEXT) | cmp -s - $@.new || \
		{ echo 'catalog.h has a pointer that the shapes in packer.c lack' >&2; exit 1; }
	$(AM_V_at)mv $@.new $@

# Linked before libcatalog.a, it gives catalog_at(), and so keeps the declared tables out.
noinst_LIBRARIES += libpackedcatalog.a
libpackedcatalog_a_SOURCES = src/catalog/packed.c src/catalog/packed.h
nodist_libpackedcatalog_a_SOURCES = src/catalog/packed_data.c

UNIT_TESTS += tests/unit/packed_catalog_test
tests_unit_packed_catalog_test_SOURCES = tests/unit/catalog_test.c
tests_unit_packed_catalog_test_LDADD = libpackedcatalog.a libcatalog.a $(BASE_TEST_LIBS)
