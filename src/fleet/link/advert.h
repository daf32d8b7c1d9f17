/* A node's advertisement: the JSON in which it describes itself, with each renewal of its lease. */
#pragma once

#include "src/fleet/node.h"

#define ADVERT_WORD_MAX 255
#define ADVERT_ITEMS_MAX 256
/* Low enough that sums and ratios in thousandths cannot overflow. */
#define AMOUNT_MAX (INT64_C(1) << 52)
#define PRESSURE_MAX 1000

/* Up to ADVERT_WORD_MAX bytes, with no space or control character. */
bool advert_word_is_valid(const char *text);
/* Lists are cut to fit, so the whole is under 60 KiB. */
Json *advert_write(const Node *node);
/* Sets all but the name and the state. It cannot fail: what is out of bounds is clamped or left out. */
void advert_read(const Json *advert, Node *node);
