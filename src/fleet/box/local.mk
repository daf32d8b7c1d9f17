ephrund_SOURCES += \
	src/fleet/box/allowance.c src/fleet/box/allowance.h \
	src/fleet/box/describe.c src/fleet/box/describe.h \
	src/fleet/box/extension.c \
	src/fleet/box/handlers.h \
	src/fleet/box/op_create.c \
	src/fleet/box/op_use.c \
	src/fleet/box/records.c src/fleet/box/records.h \
	src/fleet/box/steps.c src/fleet/box/steps.h \
	src/fleet/box/wish.c src/fleet/box/wish.h \
	src/fleet/box/work.c src/fleet/box/work.h
