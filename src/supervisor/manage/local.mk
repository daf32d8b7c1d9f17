ephrund_SOURCES += \
	src/supervisor/manage/confine.c src/supervisor/manage/confine.h \
	src/supervisor/manage/routes.c
