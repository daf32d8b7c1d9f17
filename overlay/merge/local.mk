noinst_LIBRARIES += libmerge.a
libmerge_a_SOURCES = \
	overlay/merge/content.c overlay/merge/content.h \
	overlay/merge/files.c overlay/merge/files.h \
	overlay/merge/likeness.c overlay/merge/likeness.h \
	overlay/merge/merge.c overlay/merge/merge.h \
	overlay/merge/moves.c overlay/merge/moves.h \
	overlay/merge/patch.c overlay/merge/patch.h \
	overlay/merge/renames.c overlay/merge/renames.h \
	overlay/merge/table.c overlay/merge/table.h
