/* Takes the field "file" out of a multipart/form-data body (RFC 7578) as it comes, in bounded memory. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

/* Of all that is not the file: other fields, headers and boundaries. */
#define FORM_OVERHEAD_MAX (64 * KIB)

typedef enum FormPlace {
	FORM_IN_OTHER, /* another field, or the preamble */
	FORM_IN_FILE,
	FORM_AFTER_BOUNDARY,
	FORM_IN_HEADERS,
	FORM_AT_END,
} FormPlace;

/* Starts as { 0 }. */
typedef struct Form {
	char *delimiter; /* a line break, two dashes and the boundary */
	FormPlace place;
	Buffer held; /* what cannot be judged yet */
	size_t overhead;
	bool part_is_file;
	bool has_file;
	char *file_name; /* as the sender gave it; may be NULL */
} Form;

void form_clear(Form *form);
/* 1 if @content_type, which may be NULL, announces a form; 0 if not. */
int form_begin(Form *form, const char *content_type, Error *error);
/* Appends to @file what there is of it in this piece. */
int form_feed(Form *form, const char *data, size_t size, Buffer *file, Error *error);
/* With `has_file`: the last part of its name, within `file_name`. NULL if no file can be called so. */
const char *form_file_name(const Form *form, Error *error);
/* Fails unless the form was whole, and had the field. */
int form_finish(const Form *form, Error *error);
