noinst_LIBRARIES += libcatalog.a
libcatalog_a_SOURCES = \
	src/catalog/catalog.c src/catalog/catalog.h \
	src/catalog/declare.h \
	src/catalog/operations.c \
	src/catalog/operations_agents.c \
	src/catalog/operations_exec.c \
	src/catalog/operations_files.c \
	src/catalog/operations_journal.c \
	src/catalog/operations_manage.c \
	src/catalog/operations_usage.c \
	src/catalog/protocol.h
