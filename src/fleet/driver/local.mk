ephrund_SOURCES += \
	src/fleet/driver/desk.c src/fleet/driver/desk.h \
	src/fleet/driver/detour.c src/fleet/driver/detour.h \
	src/fleet/driver/driver.h \
	src/fleet/driver/drivers.c src/fleet/driver/drivers.h \
	src/fleet/driver/extension.c \
	src/fleet/driver/facility.c src/fleet/driver/facility.h \
	src/fleet/driver/guests.c src/fleet/driver/guests.h \
	src/fleet/driver/loss.c src/fleet/driver/loss.h \
	src/fleet/driver/spec.c src/fleet/driver/spec.h \
	src/fleet/driver/wire/plan.c

noinst_LIBRARIES += libguestwire.a
libguestwire_a_SOURCES = \
	src/fleet/driver/wire/frames.c src/fleet/driver/wire/frames.h \
	src/fleet/driver/wire/mux.c src/fleet/driver/wire/mux.h \
	src/fleet/driver/wire/order.c src/fleet/driver/wire/order.h \
	src/fleet/driver/wire/places.h \
	src/fleet/driver/wire/plan.c src/fleet/driver/wire/plan.h \
	src/fleet/driver/wire/strays.c src/fleet/driver/wire/strays.h

pkglibexec_PROGRAMS += ephrun-guest ephrun-keeper
ephrun_guest_SOURCES = \
	src/fleet/driver/guest/attendant.c \
	src/fleet/driver/guest/catch_all.c \
	src/fleet/driver/guest/guest.h \
	src/fleet/driver/guest/guest_sync.c \
	src/fleet/driver/guest/home.h \
	src/fleet/driver/guest/home_sync.c \
	src/fleet/driver/guest/inet.c src/fleet/driver/guest/inet.h \
	src/fleet/driver/guest/main.c \
	src/fleet/driver/guest/inventory.c src/fleet/driver/guest/inventory.h \
	src/fleet/driver/guest/porter.c \
	src/fleet/driver/guest/receive.c \
	src/fleet/driver/guest/run.c \
	src/fleet/driver/guest/send.c \
	src/fleet/driver/guest/serve.c \
	src/fleet/driver/guest/stand_in.c \
	src/fleet/driver/guest/transfer.h
ephrun_guest_LDFLAGS = $(AM_LDFLAGS) $(START_LDFLAGS)
ephrun_guest_LDADD = libguestwire.a libbase.a

ephrun_keeper_SOURCES = \
	src/fleet/driver/keeper/answer.c src/fleet/driver/keeper/answer.h \
	src/fleet/driver/keeper/call.c src/fleet/driver/keeper/call.h \
	src/fleet/driver/keeper/keep.c src/fleet/driver/keeper/keep.h \
	src/fleet/driver/keeper/main.c \
	src/fleet/driver/keeper/plain.c src/fleet/driver/keeper/plain.h
ephrun_keeper_LDADD = libguestwire.a libbase.a $(YAJL_LIBS)

dist_pkglibexec_SCRIPTS = contrib/drivers/ephrun-driver-qemu contrib/drivers/ephrun-make-guest
