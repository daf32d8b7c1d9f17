/*
 * The catalog as `ephrun` holds it. A position-independent program relocates all its pointers when it starts, and the
 * declared tables have some sixty pages of them. So packer.c writes the same tables with offsets in their
 * place, and packed.c turns into pointers as many as a command comes to read.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t __attribute__((may_alias)) PackedWord;

typedef enum PackedWordKind {
	PACKED_PLAIN,
	PACKED_TEXT, /* an index of packed_text */
	PACKED_LIST, /* an index of packed_words */
} PackedWordKind;

extern PackedWord packed_words[];
extern const uint8_t packed_word_kinds[];
extern const unsigned char packed_text[];
/* The word at which each operation starts, and then the end. All that one points to lies before the next. */
extern const uint32_t packed_starts[];
extern const size_t packed_operation_count;
