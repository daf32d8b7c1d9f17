#include "src/base/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum {
	DIGIT_COUNT = sizeof(alphabet) - 1,
	DIGIT_PADDING,
	DIGIT_SPACE,
	DIGIT_INVALID,
};

void base64_encode(Buffer *out, const char *data, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)data;
	size_t length = (size + 2) / 3 * 4;
	char *text = buffer_reserve(out, length);

	for (size_t at = 0; at < size; at += 3, text += 4) {
		size_t left = size - at;
		uint32_t group = (uint32_t)bytes[at] << 16 | (left > 1 ? (uint32_t)bytes[at + 1] << 8 : 0) |
				 (left > 2 ? bytes[at + 2] : 0);

		text[0] = alphabet[group >> 18];
		text[1] = alphabet[group >> 12 & 63];
		text[2] = (char)(left > 1 ? alphabet[group >> 6 & 63] : '=');
		text[3] = (char)(left > 2 ? alphabet[group & 63] : '=');
	}
	buffer_commit(out, length);
}

bool base64_decode(Buffer *out, const char *text, size_t size)
{
	char *bytes = buffer_reserve(out, size / 4 * 3 + 2);
	unsigned char values[UINT8_MAX + 1];
	size_t length = 0;
	size_t padding = 0;
	uint32_t bits = 0;
	unsigned bit_count = 0;
	bool valid = true;

	memset(values, DIGIT_INVALID, sizeof(values));
	for (size_t i = 0; i < DIGIT_COUNT; i++)
		values[(unsigned char)alphabet[i]] = (unsigned char)i;
	values['='] = DIGIT_PADDING;
	values[' '] = values['\t'] = values['\r'] = values['\n'] = DIGIT_SPACE;
	for (size_t at = 0; valid && at < size; at++) {
		unsigned value = values[(unsigned char)text[at]];

		padding += value == DIGIT_PADDING;
		if (value == DIGIT_PADDING || value == DIGIT_SPACE)
			continue;
		valid = value < DIGIT_COUNT && padding == 0;
		bits = bits << 6 | value;
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			bytes[length++] = (char)(bits >> bit_count);
		}
	}
	buffer_commit(out, length);
	/* Each '=' stands for two of the bits that are left over. */
	return valid && bit_count < 6 && (padding == 0 || padding == bit_count / 2);
}
