/* Small macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _printf_(format_index, first) __attribute__((format(printf, format_index, first)))
#define _unused_ __attribute__((unused))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Moves a value out of a variable that has a cleanup, and leaves @empty there. */
#define TAKE(variable, empty)                             \
	__extension__({                                   \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (empty);                     \
		taken_;                                   \
	})
#define TAKE_POINTER(variable) TAKE(variable, NULL)
#define TAKE_FD(variable) TAKE(variable, -1)
#define TAKE_STRUCT(variable) TAKE(variable, (__typeof__(variable)){ 0 })

/* Defines FUNCTIONp, for _cleanup_ on a pointer that FUNCTION frees. */
#define DEFINE_CLEANUP(Type, function)                \
	static inline void function##p(Type *pointer) \
	{                                             \
		if (*pointer)                         \
			function(*pointer);           \
	}
