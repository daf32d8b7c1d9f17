/* Samples for Prometheus, gathered in any order and written in its text format. */
#pragma once

#include "src/base/json.h"

typedef struct Family {
	const char *name; /* one that ends in "_total" is a counter */
	const char *help;
	int decimals; /* its samples count in units of 10 to the minus this */
} Family;

/* Starts as { 0 }. */
typedef struct Samples {
	Json *families;
} Samples;

void samples_clear(Samples *samples);
/* Adds @amount to the sample with these @labels, which may be "". */
void samples_add(Samples *samples, const Family *family, const char *labels, int64_t amount);
void samples_write(const Samples *samples, Buffer *out);
/* Appends NAME="VALUE", after a comma if need be. */
void labels_add(Buffer *labels, const char *name, const char *value);
