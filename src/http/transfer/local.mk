ephrund_SOURCES += src/http/transfer/extension.c src/http/transfer/voucher.c src/http/transfer/voucher.h
ephrun_httpd_SOURCES += \
	src/http/transfer/download.c \
	src/http/transfer/form.c src/http/transfer/form.h \
	src/http/transfer/range.c src/http/transfer/range.h \
	src/http/transfer/transfer.c src/http/transfer/transfer.h \
	src/http/transfer/upload.c \
	src/http/transfer/voucher.c
