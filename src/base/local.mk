noinst_LIBRARIES += libbase.a
libbase_a_SOURCES = \
	src/base/base64.c src/base/base64.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/clock.h \
	src/base/core_dump.c src/base/core_dump.h \
	src/base/door.h \
	src/base/error.c src/base/error.h \
	src/base/fault.c src/base/fault.h \
	src/base/file.c src/base/file.h \
	src/base/file_stream.h \
	src/base/format/format.c src/base/format/format.h \
	src/base/format/jsonc.c \
	src/base/format/toml.c src/base/format/toml_parse.c src/base/format/toml_parse.h \
	src/base/helper.c src/base/helper.h \
	src/base/instance.c src/base/instance.h \
	src/base/json.c src/base/json.h src/base/json_text.c \
	src/base/macro.h \
	src/base/memory.c src/base/memory.h \
	src/base/path.c src/base/path.h \
	src/base/rest.c src/base/rest.h \
	src/base/screen.c src/base/screen.h \
	src/base/shortage.c src/base/shortage.h \
	src/base/socket.c src/base/socket.h \
	src/base/sparse.c src/base/sparse.h \
	src/base/stream.h \
	src/base/strlist.c src/base/strlist.h \
	src/base/text.c src/base/text.h
