libruntime_a_SOURCES += \
	runtime/image/import.c runtime/image/import.h \
	runtime/image/name.c runtime/image/name.h \
	runtime/image/room.c runtime/image/room.h \
	runtime/image/shelf.c runtime/image/shelf.h \
	runtime/image/skopeo.c runtime/image/skopeo.h \
	runtime/image/store.c runtime/image/store.h \
	runtime/image/tool.c runtime/image/tool.h

pkglibexec_PROGRAMS += ephrun-unpack
ephrun_unpack_SOURCES = \
	runtime/image/unpack/blob.c runtime/image/unpack/blob.h \
	runtime/image/unpack/confine.c runtime/image/unpack/confine.h \
	runtime/image/unpack/digest.c runtime/image/unpack/digest.h \
	runtime/image/unpack/directory.c runtime/image/unpack/directory.h \
	runtime/image/unpack/gunzip.c runtime/image/unpack/gunzip.h \
	runtime/image/unpack/inodes.c runtime/image/unpack/inodes.h \
	runtime/image/unpack/main.c \
	runtime/image/unpack/manifest.c runtime/image/unpack/manifest.h \
	runtime/image/unpack/platform.c runtime/image/unpack/platform.h \
	runtime/image/unpack/report.c runtime/image/unpack/report.h \
	runtime/image/unpack/resolve.c runtime/image/unpack/resolve.h \
	runtime/image/unpack/tar.c runtime/image/unpack/tar.h \
	runtime/image/unpack/tree.c runtime/image/unpack/tree.h
ephrun_unpack_LDADD = libruntime.a libbase.a $(ARCHIVE_LIBS) $(ZLIB_LIBS) $(SODIUM_LIBS) \
	$(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS)
