libstack_a_SOURCES += \
	overlay/export/clean.c overlay/export/clean.h \
	overlay/export/directory.c overlay/export/directory.h \
	overlay/export/forge.c overlay/export/forge.h \
	overlay/export/series.c overlay/export/series.h \
	overlay/export/sift.c overlay/export/sift.h \
	overlay/export/spool.c overlay/export/spool.h \
	overlay/export/target.c overlay/export/target.h \
	overlay/export/work.c overlay/export/work.h

pkglibexec_PROGRAMS += ephrun-pack
ephrun_pack_SOURCES = overlay/export/pack.c
ephrun_pack_LDADD = libbase.a $(ARCHIVE_LIBS)
