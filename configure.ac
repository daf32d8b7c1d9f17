AC_INIT([ephrun], [0.1.0])
AC_CONFIG_SRCDIR([src/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG
AC_CHECK_FUNC([posix_spawn_file_actions_addclosefrom_np], [], [AC_MSG_ERROR([ephrun needs glibc 2.34 or later])])

PKG_CHECK_MODULES([YAJL], [yajl >= 2.1])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([CAP], [libcap])
PKG_CHECK_MODULES([NL], [libnl-3.0 libnl-route-3.0])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.35])
AC_CHECK_LIB([sqlite3], [sqlite3_column_origin_name], [:],
	[AC_MSG_ERROR([ephrun needs a SQLite that was built with SQLITE_ENABLE_COLUMN_METADATA])], [$SQLITE_LIBS])
PKG_CHECK_MODULES([GIT2], [libgit2 >= 1.1])
PKG_CHECK_MODULES([SODIUM], [libsodium])
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.4])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 247])
PKG_CHECK_MODULES([INIH], [inih])
# Debian's inih can be told to take long lines and to leave semicolons alone.
AC_CHECK_DECL([ini_max_line], [AC_DEFINE([HAVE_INI_VARIABLES], [1])], [], [#include <ini.h>])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([missions],
	[AS_HELP_STRING([--disable-missions], [build without missions, secrets and the model gateway])])
AC_ARG_ENABLE([http],
	[AS_HELP_STRING([--disable-http], [build without the HTTP API, the console, webhooks and shared URLs])])
AS_IF([test "$enable_missions" != no || test "$enable_http" != no], [
	PKG_CHECK_MODULES([CURL], [libcurl >= 7.74])
	PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.72])
])
AC_ARG_ENABLE([fleet], [AS_HELP_STRING([--disable-fleet], [build without risk policy, drivers and the fleet])])
AS_IF([test "$enable_fleet" != no], [PKG_CHECK_MODULES([NATS], [libnats >= 3.4])])
PART_CPPFLAGS=
AS_IF([test "$enable_fleet" != no], [PART_CPPFLAGS="$PART_CPPFLAGS -DWITH_FLEET=1"])
AS_IF([test "$enable_missions" != no], [PART_CPPFLAGS="$PART_CPPFLAGS -DWITH_MISSIONS=1"])
AS_IF([test "$enable_http" != no], [PART_CPPFLAGS="$PART_CPPFLAGS -DWITH_HTTP=1"])
AC_SUBST([PART_CPPFLAGS])
AM_CONDITIONAL([WITH_MISSIONS], [test "$enable_missions" != no])
AM_CONDITIONAL([WITH_FLEET], [test "$enable_fleet" != no])
AM_CONDITIONAL([WITH_HTTP], [test "$enable_http" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_ENABLE([fault-points],
	[AS_HELP_STRING([--enable-fault-points], [let tests stop the programs at named steps; never for a release])])
AS_IF([test "$enable_fault_points" = yes], [AC_DEFINE([ENABLE_FAULT_POINTS], [1])])

# Loading shared libraries is about half of what the client and init take to start.
AC_ARG_ENABLE([static-start],
	[AS_HELP_STRING([--disable-static-start], [link ephrun and ephrun-init dynamically, though they start slower])])
START_LDFLAGS= START_YAJL_LIBS=$YAJL_LIBS
AS_IF([test "$enable_static_start" != no && test "$enable_sanitizers" != yes], [
	AC_MSG_CHECKING([whether ephrun and ephrun-init can be linked statically])
	saved_LDFLAGS=$LDFLAGS saved_LIBS=$LIBS
	LDFLAGS="$LDFLAGS -static-pie" LIBS="-lyajl_s $CAP_LIBS $LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([char yajl_alloc(void); char cap_init(void);], [return yajl_alloc() + cap_init();])],
		[START_LDFLAGS=-static-pie START_YAJL_LIBS=-lyajl_s; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	dnl An older glibc would link such a program, and then not relocate it.
	AC_MSG_CHECKING([whether their relocations can be packed])
	LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-z,pack-relative-relocs"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <features.h>
		_Static_assert(__GLIBC_PREREQ(2, 36), "glibc is too old");]])],
		[START_LDFLAGS="${START_LDFLAGS:+$START_LDFLAGS -Wl,-z,pack-relative-relocs}"; AC_MSG_RESULT([yes])],
		[AC_MSG_RESULT([no])])
	LDFLAGS=$saved_LDFLAGS LIBS=$saved_LIBS
])
AC_SUBST([START_LDFLAGS])
AC_SUBST([START_YAJL_LIBS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
