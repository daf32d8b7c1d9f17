ephrund_SOURCES += \
	src/supervisor/export/destination.c src/supervisor/export/destination.h \
	src/supervisor/export/export.h \
	src/supervisor/export/routes.c \
	src/supervisor/export/to_branch.c \
	src/supervisor/export/to_path.c
