noinst_LIBRARIES += libtree.a
libtree_a_SOURCES = \
	overlay/change.c overlay/change.h \
	overlay/tree.c overlay/tree.h \
	overlay/version.c overlay/version.h
