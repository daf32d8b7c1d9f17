/* Runs at build time, and prints the C source of what packed.h declares. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "src/base/buffer.h"
#include "src/base/memory.h"
#include "src/catalog/catalog.h"
#include "src/catalog/packed.h"

#define ALIGNMENT _Alignof(Argument)
#define NUMBERS_PER_LINE 16

typedef struct Shape Shape;

/* A member that points to a list, or with no shape to a string. */
typedef struct Pointer {
	size_t offset;
	const Shape *list;
} Pointer;

/* Of a structure. A list of them ends with one whose first member is NULL. */
struct Shape {
	size_t size;
	const Pointer *pointers;
	size_t pointer_count;
};

#define POINTERS(...) (const Pointer[]){ __VA_ARGS__ }, ARRAY_SIZE(((const Pointer[]){ __VA_ARGS__ }))
/* clang-format off */
#define TEXT(type, member) { offsetof(type, member), NULL }
#define LIST(type, member, shape) { offsetof(type, member), &(shape) }

static const Shape string_shape = { sizeof(char *), POINTERS({ 0, NULL }) };
static const Shape field_shape = { sizeof(Field), POINTERS(
	TEXT(Field, name), LIST(Field, fields, field_shape), TEXT(Field, help)) };
static const Shape argument_shape = { sizeof(Argument), POINTERS(
	TEXT(Argument, name), TEXT(Argument, flag), TEXT(Argument, placeholder),
	LIST(Argument, choices, string_shape), LIST(Argument, waived_by, string_shape),
	TEXT(Argument, excludes), TEXT(Argument, needs), LIST(Argument, members, argument_shape),
	TEXT(Argument, help), TEXT(Argument, tool_name), TEXT(Argument, tool_help)) };
static const Shape operation_shape = { sizeof(Operation), POINTERS(
	TEXT(Operation, name), TEXT(Operation, tool), TEXT(Operation, tool_help), TEXT(Operation, summary),
	TEXT(Operation, help), LIST(Operation, arguments, argument_shape), LIST(Operation, result, field_shape)) };
/* clang-format on */

typedef struct Word {
	uintptr_t value;
	PackedWordKind kind;
} Word;

/* A list or a string that many point to is stored once. */
typedef struct Stored {
	const void *address;
	size_t index;
} Stored;

static struct {
	Word *items;
	size_t count;
	size_t capacity;
} words;

static struct {
	Stored *items;
	size_t count;
	size_t capacity;
} stored;

static Buffer text;

static size_t store(const char *address, const Shape *list);

static const char *pointer_at(const char *address)
{
	const char *pointer;

	memcpy((void *)&pointer, address, sizeof(pointer));
	return pointer;
}

static void add_structures(const char *items, size_t count, const Shape *shape)
{
	const size_t first = words.count;

	for (size_t at = 0; at < count * shape->size; at += sizeof(uintptr_t))
		*ARRAY_PUSH(&words) = (Word){ (uintptr_t)pointer_at(items + at), PACKED_PLAIN };
	while (words.count * sizeof(uintptr_t) % ALIGNMENT != 0)
		*ARRAY_PUSH(&words) = (Word){ 0, PACKED_PLAIN };
	for (size_t item = 0; item < count; item++) {
		for (size_t i = 0; i < shape->pointer_count; i++) {
			const Pointer *pointer = &shape->pointers[i];
			size_t offset = item * shape->size + pointer->offset;
			const char *target = pointer_at(items + offset);

			if (!target)
				continue;
			const Word word = { store(target, pointer->list), pointer->list ? PACKED_LIST : PACKED_TEXT };
			words.items[first + offset / sizeof(uintptr_t)] = word;
		}
	}
}

static size_t store(const char *address, const Shape *list)
{
	const size_t index = list ? words.count : text.size;
	size_t count = 0;

	ARRAY_FOREACH(earlier, &stored)
		if (earlier->address == address)
			return earlier->index;
	*ARRAY_PUSH(&stored) = (Stored){ address, index };
	if (!list) {
		buffer_append(&text, address, strlen(address) + 1);
		return index;
	}
	while (pointer_at(address + count * list->size))
		count++;
	add_structures(address, count + 1, list);
	return index;
}

static void print_number(size_t index, uintptr_t value)
{
	printf("%s%" PRIuPTR "u,", index % NUMBERS_PER_LINE ? "" : "\n", value);
}

int main(void)
{
	size_t count = 0;

	printf("#include \"src/catalog/packed.h\"\nconst uint32_t packed_starts[] = { 0,");
	for (; catalog_at(count); count++) {
		add_structures((const char *)catalog_at(count), 1, &operation_shape);
		print_number(count, words.count);
	}
	printf("\n};\nconst size_t packed_operation_count = %zu;\n", count);
	printf("_Alignas(%zu) PackedWord packed_words[] = {", ALIGNMENT);
	for (size_t i = 0; i < words.count; i++)
		print_number(i, words.items[i].value);
	printf("\n};\nconst uint8_t packed_word_kinds[] = {");
	for (size_t i = 0; i < words.count; i++)
		print_number(i, words.items[i].kind);
	printf("\n};\nconst unsigned char packed_text[] = {");
	for (size_t i = 0; i < text.size; i++)
		print_number(i, (unsigned char)text.data[i]);
	printf("\n};\n");
	return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
