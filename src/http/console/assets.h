/* The files of web/, as embed.sh puts them into the program. */
#pragma once

#include <stddef.h>

typedef struct Asset {
	const char *path; /* beneath web/ */
	const unsigned char *data;
	size_t size;
} Asset;

/* Ends with an empty item. */
extern const Asset console_assets[];
