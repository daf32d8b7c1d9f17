/*
 * ephrun-pack tar|tar-zst turns the spool (spool.h) on stdin into an archive on descriptor 3. It is a program of its
 * own so that the supervisor need not load libarchive.
 */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdio.h>

#include "overlay/export/spool.h"
#include "src/base/text.h"

#define OUTPUT_FD 3

static bool copy_content(FILE *spool, struct archive *archive, uint64_t size)
{
	char block[64 * KIB];

	for (size_t length; size > 0; size -= length) {
		length = (size_t)MIN(size, sizeof(block));
		if (fread(block, 1, length, spool) != length || archive_write_data(archive, block, length) < 0)
			return false;
	}
	return true;
}

static bool read_text(FILE *spool, uint64_t length, char text[TREE_PATH_MAX + 1])
{
	if (length > TREE_PATH_MAX || fread(text, 1, length, spool) != length)
		return false;
	text[length] = '\0';
	return true;
}

static bool copy_member(FILE *spool, struct archive *archive, const SpoolItem *item)
{
	char path[TREE_PATH_MAX + 1];
	char target[TREE_PATH_MAX + 1];
	uint64_t size = S_ISREG(item->mode) ? item->size : 0;

	if (!read_text(spool, item->path_length, path) || !read_text(spool, item->size - size, target))
		return false;
	struct archive_entry *entry = archive_entry_new();
	if (!entry)
		out_of_memory();
	archive_entry_copy_pathname(entry, path);
	archive_entry_set_mode(entry, item->mode);
	archive_entry_set_mtime(entry, item->mtime, 0);
	archive_entry_set_size(entry, (la_int64_t)size);
	if (S_ISLNK(item->mode))
		archive_entry_copy_symlink(entry, target);
	bool written = archive_write_header(archive, entry) == ARCHIVE_OK && copy_content(spool, archive, size);
	archive_entry_free(entry);
	return written;
}

/* GNU's format takes names as bytes, where pax would want to know their encoding. */
static bool pack(FILE *spool, struct archive *archive, bool compressed)
{
	SpoolItem item;

	if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK ||
	    (compressed && archive_write_add_filter_zstd(archive) < ARCHIVE_WARN) ||
	    archive_write_open_fd(archive, OUTPUT_FD) != ARCHIVE_OK)
		return false;
	while (fread(&item, sizeof(item), 1, spool) == 1)
		if (!copy_member(spool, archive, &item))
			return false;
	return !ferror(spool) && archive_write_close(archive) == ARCHIVE_OK;
}

int main(int argc, char **argv)
{
	if (argc != 2 || fcntl(OUTPUT_FD, F_GETFD) < 0) {
		puts("ephrun-pack is run by ephrund; use 'ephrun export'");
		return 2;
	}
	struct archive *archive = archive_write_new();
	if (!archive)
		out_of_memory();
	bool packed = pack(stdin, archive, text_equal(argv[1], "tar-zst"));
	if (!packed)
		puts(archive_error_string(archive) ? archive_error_string(archive) : "cannot read the changes");
	archive_write_free(archive);
	return !packed;
}
