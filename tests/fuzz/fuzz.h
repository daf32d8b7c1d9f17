/*
 * The fuzz targets: one for each parser of ours. Each takes any bytes, and aborts unless what the parser makes of them
 * keeps that parser's promises. The sanitizers see to the rest.
 */
#pragma once

#include "src/base/file.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

/* @input may be changed. */
typedef void FuzzFunction(Buffer *input);

typedef struct FuzzTarget {
	const char *name;
	FuzzFunction *run;
} FuzzTarget;

extern const FuzzTarget fuzz_targets[];
extern const size_t fuzz_target_count;

FuzzFunction fuzz_dns, fuzz_forges, fuzz_formats, fuzz_git, fuzz_http, fuzz_mcp, fuzz_models, fuzz_nspawn, fuzz_rules,
	fuzz_screen, fuzz_settings, fuzz_socket, fuzz_streams, fuzz_porcelain, fuzz_share, fuzz_transfers, fuzz_target,
	fuzz_line, fuzz_link, fuzz_changes, fuzz_guest, fuzz_reach, fuzz_trailer;

_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
/* Takes the first byte off @input, for a target's own choices. 0 if there is none. */
uint8_t fuzz_choice(Buffer *input);
/* The lines of @input, as far as its first NUL. */
void fuzz_lines(const Buffer *input, StringList *lines);
/* A path at which @content can be read, until the next call. */
const char *fuzz_file(const Buffer *content);
