#include "overlay/export/clean.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

#include "overlay/inflation.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define POINTER_START "version https://git-lfs.github.com/spec/v1\n"
#define POINTER_MAX 1024
#define ATTRIBUTES_MAX (16 * MIB)

void cleaner_clear(Cleaner *cleaner)
{
	ARRAY_FOREACH(file, &cleaner->large)
		version_clear(&file->content);
	free(cleaner->large.items);
	free(cleaner->path);
	free(cleaner->driver);
}

/* 1 if @directory has any. */
static int copy_attributes(const Cleaner *cleaner, const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, ".gitattributes");
	_cleanup_free_ char *parent = path_join(cleaner->forge->files, directory);
	_cleanup_free_ char *copy = path_join(cleaner->forge->files, path);
	_cleanup_(version_clear) Version version = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (tree_find(cleaner->attributes, path, &version, error) < 0)
		return -1;
	if (version.kind != VERSION_FILE || access(copy, F_OK) == 0)
		return version.kind == VERSION_FILE;
	if (version_read(&version, ATTRIBUTES_MAX, &text, error) < 0)
		return -1;
	if (make_directories(AT_FDCWD, parent, 0700) < 0 ||
	    write_file(AT_FDCWD, copy, buffer_text(&text), text.size, 0600) < 0)
		return error_errno(error, "cannot copy %s", path);
	return 1;
}

static int read_attributes(Cleaner *cleaner, const char *path, Error *error)
{
	_cleanup_free_ char *directory = xstrdup(path);
	_cleanup_(buffer_clear) Buffer output = { 0 };
	const char *fields[6] = { 0 };

	if (text_equal(cleaner->path, path))
		return 0;
	bool any = cleaner->forge->has_attributes;
	while (path_strip_last(directory)) {
		int found = copy_attributes(cleaner, directory, error);

		if (found < 0)
			return -1;
		any |= found;
	}
	if (any && forge_run(&cleaner->forge->own, GIT_ARGUMENTS("check-attr", "-z", "filter", "text", "--", path),
			     NULL, &output, error) < 0)
		return -1;
	for (size_t at = 0, i = 0; at < output.size && i < ARRAY_SIZE(fields); at += strlen(output.data + at) + 1)
		fields[i++] = output.data + at;
	replace_string(&cleaner->path, xstrdup(path));
	replace_string(&cleaner->driver, xstrdup_or_null(fields[2]));
	cleaner->always_text = text_equal(fields[5], "set");
	return 0;
}

static const char *driver_setting(const Cleaner *cleaner, const char *key)
{
	const char *value = NULL;

	ARRAY_FOREACH(entry, &cleaner->forge->config)
		if (entry->subsection && text_equal(entry->subsection, cleaner->driver) && config_entry_is(entry, key))
			value = entry->value;
	return value && *value ? value : NULL;
}

/* 1 for a pointer, or an empty file, which LFS leaves as it is. */
static int read_pointer(const Version *version, Buffer *text, Error *error)
{
	if (version->kind != VERSION_FILE || version->size > POINTER_MAX)
		return 0;
	if (version_read(version, POINTER_MAX, text, error) < 0)
		return -1;
	return text->size == 0 || text_after(text->data, POINTER_START);
}

static void add_to_digest(void *state, const char *data, size_t size)
{
	crypto_hash_sha256_update(state, (const unsigned char *)data, size);
}

static int find_digest(const Version *version, char text[65], Error *error)
{
	unsigned char digest[crypto_hash_sha256_BYTES];
	crypto_hash_sha256_state state;

	crypto_hash_sha256_init(&state);
	if (version_stream(version, add_to_digest, &state, error) < 0)
		return -1;
	crypto_hash_sha256_final(&state, digest);
	sodium_bin2hex(text, 65, digest, sizeof(digest));
	return 0;
}

static int store_pointer(Cleaner *cleaner, const Version *version, Entry *entry, Error *error)
{
	LargeFile *file = ARRAY_PUSH(&cleaner->large);
	Buffer text = { 0 };

	file->content = version_copy(version);
	if (find_digest(version, file->digest, error) < 0)
		return -1;
	buffer_printf(&text, POINTER_START "oid sha256:%s\nsize %" PRIu64 "\n", file->digest, version->size);
	_cleanup_(version_clear) Version pointer = version_from_content(VERSION_FILE, version->mode, &text);
	if (forge_write(cleaner->forge, &pointer, NULL, entry, error) < 0)
		return -1;
	file->pointer = entry->object;
	return 0;
}

static int store_large(Cleaner *cleaner, const Version *version, const Entry *known, Entry *entry, Error *error)
{
	_cleanup_(version_clear) Version stored = { 0 };
	_cleanup_(buffer_clear) Buffer own_text = { 0 };
	_cleanup_(buffer_clear) Buffer stored_text = { 0 };
	int is_pointer = read_pointer(version, &own_text, error);

	if (is_pointer != 0)
		return is_pointer < 0 ? -1 : forge_write(cleaner->forge, version, NULL, entry, error);
	if (forge_read(cleaner->forge, known, &stored, error) < 0)
		return -1;
	int in_lfs = stored.kind == VERSION_FILE ? read_pointer(&stored, &stored_text, error) : 1;
	if (in_lfs != 0)
		return in_lfs < 0 ? -1 : store_pointer(cleaner, version, entry, error);
	if (!cleaner->warned)
		caller_warn(cleaner->caller, "%s is marked for LFS, but git holds it raw, and so does the branch",
			    cleaner->path);
	cleaner->warned = true;
	return forge_write(cleaner->forge, version, NULL, entry, error);
}

/* Where git only guesses that a file is text, it leaves alone one that it already has with CRLF. */
static int store_plain(const Cleaner *cleaner, const Version *version, const Entry *known, Entry *entry, Error *error)
{
	_cleanup_(version_clear) Version stored = { 0 };
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (version_read(version, GIT_OUTPUT_MAX, &content, error) < 0)
		return -1;
	if (!cleaner->always_text && memchr(buffer_text(&content), '\r', content.size) &&
	    forge_read(cleaner->forge, known, &stored, error) < 0)
		return -1;
	bool kept = stored.content && memmem(stored.content, stored.size, "\r\n", 2);
	return forge_write(cleaner->forge, version, kept ? NULL : cleaner->path, entry, error);
}

static int store_filtered(const Cleaner *cleaner, const char *command, const Version *version, const Entry *known,
			  Entry *entry, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (version_read(version, GIT_OUTPUT_MAX, &content, error) < 0 ||
	    cleaner->filter.run(cleaner->filter.context, command, cleaner->path, &content, error) < 0)
		return error_context(error, "cannot pass %s through the filter '%s'", cleaner->path, cleaner->driver);
	_cleanup_(version_clear) Version filtered = version_from_content(VERSION_FILE, version->mode, &content);
	return store_plain(cleaner, &filtered, known, entry, error);
}

int cleaner_store(Cleaner *cleaner, const char *path, const Version *version, const Entry *known, Entry *entry,
		  Error *error)
{
	if (version->kind != VERSION_FILE)
		return forge_write(cleaner->forge, version, NULL, entry, error);
	if (inflation_fill_holes(version, &cleaner->holes_filled, error) < 0 ||
	    read_attributes(cleaner, path, error) < 0)
		return -1;
	if (text_equal(cleaner->driver, "lfs"))
		return store_large(cleaner, version, known, entry, error);
	const char *command = driver_setting(cleaner, "filter.clean");
	if (command)
		return store_filtered(cleaner, command, version, known, entry, error);
	if (!driver_setting(cleaner, "filter.process"))
		return store_plain(cleaner, version, known, entry, error);
	error_set(error, ERROR_UNSUPPORTED, "%s needs the filter '%s', which has no 'clean' command", path,
		  cleaner->driver);
	return error_hint(error, "export with --format patch, apply that, and commit it");
}

static char *object_path(const char *git_directory, const char *digest)
{
	return xasprintf("%s/lfs/objects/%.2s/%.2s/%s", git_directory, digest, digest + 2, digest);
}

static int find_object(Cleaner *cleaner, const char *pointer, const Entry *entry, Error *error)
{
	LargeFile file = { .pointer = entry->object };

	if (sscanf(pointer, POINTER_START "oid sha256:%64[0-9a-f]", file.digest) != 1 || strlen(file.digest) != 64)
		return 0;
	_cleanup_free_ char *path = object_path(".git", file.digest);
	ARRAY_FOREACH(root, cleaner->written) {
		struct stat status;

		if (stat_beneath(*root, path, &status) == 0 && S_ISREG(status.st_mode)) {
			file.content = version_from_stat(&status, *root, path);
			break;
		}
	}
	char digest[65] = "";
	int result = file.content.kind == VERSION_FILE ? find_digest(&file.content, digest, error) : 0;
	if (!text_equal(digest, file.digest))
		version_clear(&file.content);
	*ARRAY_PUSH(&cleaner->large) = file;
	return result;
}

int cleaner_adopt(Cleaner *cleaner, const char *path, const Entry *known, Entry *entry, Error *error)
{
	_cleanup_(version_clear) Version version = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (!S_ISREG(entry->mode))
		return 0;
	if (read_attributes(cleaner, path, error) < 0)
		return -1;
	if (!text_equal(cleaner->driver, "lfs"))
		return 0;
	int is_pointer =
		forge_read(cleaner->forge, entry, &version, error) < 0 ? -1 : read_pointer(&version, &text, error);
	if (is_pointer != 0)
		return is_pointer < 0 ? -1 : find_object(cleaner, buffer_text(&text), entry, error);
	return store_large(cleaner, &version, known, entry, error);
}

void cleaner_want(Cleaner *cleaner, const Entry *entry)
{
	ARRAY_FOREACH(file, &cleaner->large)
		file->wanted |= text_equal(file->pointer.text, entry->object.text);
}

static int deliver_object(const LargeFile *file, const char *path, Error *error)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *partial = xasprintf("%s.%s", path, random_hex(8).text);
	Version plain = file->content;
	_cleanup_close_ int fd = -1;

	plain.mode = 0644;
	if (make_directories(AT_FDCWD, parent, 0777) < 0)
		return error_errno(error, "cannot make %s", parent);
	int result = version_create(&plain, AT_FDCWD, partial, NULL, &fd, error);
	if (result == 0 && (fsync(fd) < 0 || rename(partial, path) < 0))
		result = error_errno(error, "cannot write %s", path);
	unlink(partial);
	return result;
}

int cleaner_deliver(const Cleaner *cleaner, Error *error)
{
	for (int with_content = 1; with_content >= 0; with_content--)
		ARRAY_FOREACH(file, &cleaner->large) {
			_cleanup_free_ char *path = object_path(cleaner->forge->location.common, file->digest);

			if (!file->wanted || version_has_content(&file->content) != with_content ||
			    access(path, F_OK) == 0)
				continue;
			if (!with_content)
				caller_warn(cleaner->caller,
					    "the branch points to the LFS object %s, which the session lacks",
					    file->digest);
			else if (deliver_object(file, path, error) < 0)
				return -1;
		}
	return 0;
}
