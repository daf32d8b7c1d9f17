/* Git's files, as a session may write them: settings, patterns, listings and the index. */
#include "overlay/git/ignore.h"
#include "overlay/git/index.h"
#include "overlay/git/listing.h"
#include "overlay/git/secrets.h"
#include "tests/fuzz/fuzz.h"

#define SHA1_SIZE 20

/* What is written for a session must read back as the same entries. */
static void check_config(Buffer *input)
{
	_cleanup_(config_clear) Config config = { 0 };
	_cleanup_(config_clear) Config again = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error error;

	if (config_read(&config, fuzz_file(input), NULL, &error) < 0)
		return;
	secrets_scrub_config(&config);
	config_write(&config, &text);
	REQUIRE(config_read(&again, fuzz_file(&text), NULL, &error) == 0 && again.count == config.count);
	for (size_t i = 0; i < config.count; i++) {
		const ConfigEntry *a = &config.items[i];
		const ConfigEntry *b = &again.items[i];

		REQUIRE(text_equal(a->section, b->section) && text_equal(a->subsection, b->subsection));
		REQUIRE(text_equal(a->name, b->name) && text_equal(a->value, b->value));
	}
}

/* The last line is the path. What is ignored is the path itself, or a directory above it. */
static void check_patterns(Buffer *input)
{
	_cleanup_(strlist_clear) StringList lines = { 0 };

	fuzz_lines(input, &lines);
	_cleanup_free_ char *path = lines.items[--lines.count];
	size_t length = ignore_match_patterns(&lines, path, false);
	REQUIRE(length <= strlen(path) && (length == 0 || path[length] == '/' || !path[length]));
}

static void check_listing(Buffer *input)
{
	const Listing listing = { input->data, input->size };
	ListingEntry entry;

	if (listing_find(&listing, "src/a.c", 0, &entry))
		REQUIRE(strlen(entry.object) < sizeof(entry.object) && listing_covers(&listing, "src/a.c"));
	REQUIRE(!listing_has_beneath(&listing, "src") || listing_covers(&listing, "src"));
}

/* Each half is an index. */
static void check_index(Buffer *input)
{
	_cleanup_(buffer_clear) Buffer second = { 0 };

	buffer_append(&second, input->data + input->size / 2, input->size - input->size / 2);
	buffer_truncate(input, input->size / 2);
	_cleanup_(version_clear) Version a = version_from_content(VERSION_FILE, 0644, input);
	_cleanup_(version_clear) Version b = version_from_content(VERSION_FILE, 0644, &second);
	REQUIRE(index_same_entries(&a, &b, SHA1_SIZE) == index_same_entries(&b, &a, SHA1_SIZE));
}

void fuzz_git(Buffer *input)
{
	static FuzzFunction *const checks[] = { check_config, check_patterns, check_listing, check_index };

	checks[fuzz_choice(input) % ARRAY_SIZE(checks)](input);
}
