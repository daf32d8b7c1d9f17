noinst_LIBRARIES += libruntime.a
libruntime_a_SOURCES = \
	runtime/child.c runtime/child.h \
	runtime/connection.h \
	runtime/diagnosis.c runtime/diagnosis.h \
	runtime/environment.c \
	runtime/log.c runtime/log.h \
	runtime/namespaces.c runtime/namespaces.h \
	runtime/probe.c runtime/probe.h \
	runtime/reaper.c runtime/reaper.h \
	runtime/requests.c \
	runtime/runtime.c runtime/runtime.h \
	runtime/wire.c runtime/wire.h

noinst_PROGRAMS += runtime/filter-compiler
runtime_filter_compiler_SOURCES = runtime/filter_compiler.c
runtime_filter_compiler_LDADD = $(SECCOMP_LIBS)
