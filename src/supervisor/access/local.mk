libcatalog_a_SOURCES += src/catalog/access.c src/catalog/access.h
ephrund_SOURCES += \
	src/supervisor/access/guard.c src/supervisor/access/guard.h \
	src/supervisor/access/permits.c src/supervisor/access/permits.h
