libcatalog_a_SOURCES += src/catalog/access.c src/catalog/access.h
ephrund_SOURCES += \
	src/supervisor/access/arguments.c src/supervisor/access/arguments.h \
	src/supervisor/access/grants.c src/supervisor/access/grants.h \
	src/supervisor/access/guard.c src/supervisor/access/guard.h \
	src/supervisor/access/permits.c src/supervisor/access/permits.h \
	src/supervisor/access/tenancy.c src/supervisor/access/tenancy.h
