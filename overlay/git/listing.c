#include "overlay/git/listing.h"

#include "overlay/git/refs.h"
#include "src/base/text.h"

/* The record at @offset, or NULL if no whole one starts there. */
static const char *record_at(const Listing *listing, size_t offset)
{
	return offset < listing->size && memchr(listing->data + offset, '\0', listing->size - offset)
		       ? listing->data + offset
		       : NULL;
}

static const char *record_path(const char *record)
{
	const char *tab = strchr(record, '\t');

	return tab ? tab + 1 : "";
}

/* The offset of the first record whose path is not before @path. */
static size_t seek(const Listing *listing, const char *path)
{
	size_t low = 0;

	for (size_t high = listing->size; low < high;) {
		const char *end = memrchr(listing->data + low, '\0', (high - low) / 2);
		size_t middle = end ? (size_t)(end + 1 - listing->data) : low;
		const char *record = record_at(listing, middle);

		if (record && strcmp(record_path(record), path) < 0)
			low = middle + strlen(record) + 1;
		else
			high = middle;
	}
	return low;
}

bool listing_find(const Listing *listing, const char *path, unsigned nth, ListingEntry *entry)
{
	size_t offset = seek(listing, path);
	const char *record = record_at(listing, offset);

	for (; record && nth > 0; nth--) {
		offset += strlen(record) + 1;
		record = record_at(listing, offset);
	}
	if (!record || !text_equal(record_path(record), path))
		return false;
	entry->mode = (mode_t)strtoul(record, NULL, 8);
	for (const char *space = record; (space = strchr(space, ' ')); space++)
		if (refs_take_commit(space + 1, entry->object))
			return true;
	return false;
}

bool listing_has_beneath(const Listing *listing, const char *path)
{
	_cleanup_free_ char *prefix = xasprintf("%s%s", path, *path ? "/" : "");
	const char *record = record_at(listing, seek(listing, prefix));

	return record && text_after(record_path(record), prefix);
}

bool listing_covers(const Listing *listing, const char *path)
{
	ListingEntry entry;

	return listing_find(listing, path, 0, &entry) || listing_has_beneath(listing, path);
}
