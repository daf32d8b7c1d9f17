/*
 * The stack's tables as they were in the first format, and the steps that have changed any table since. A new
 * database is made in the first format and takes the same steps as an old one, so the two cannot differ.
 */
#pragma once

/* The version of all that is stored: the tables, and the layout of the directories beside them. */
#define STORE_FORMAT 4
/* That of the first release. */
#define STORE_FORMAT_FIRST 2

/* A part of the step from the format before to @format. */
typedef struct Migration {
	int format;
	const char *table; /* it is for each database that has this table */
	const char *sql;
} Migration;

extern const char stack_schema[];
/* In order; the last has format 0. */
extern const Migration migrations[];
