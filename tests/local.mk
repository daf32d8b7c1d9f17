# Each part adds its own Check programs to UNIT_TESTS, in its local.mk.
if HAVE_CHECK
check_PROGRAMS += $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)
endif
