#include "overlay/git/blob.h"

#include <git2.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/text.h"

/* Up to here, hashing a file costs about what starting git to ask for a size does. */
#define CHEAP_SIZE (1 * MIB)
#define IN_MEMORY_MAX (128 * MIB)
#define POINTER_SIZE_MAX KIB /* by git-lfs's specification */
#define SHA256_DIGITS 64

static void hash_block(void *state, const char *data, size_t size)
{
	crypto_hash_sha256_update(state, (const unsigned char *)data, size);
}

static void finish_hash(crypto_hash_sha256_state *state, char digits[SHA256_DIGITS + 1])
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256_final(state, hash);
	sodium_bin2hex(digits, SHA256_DIGITS + 1, hash, sizeof(hash));
}

static int has_name(const Buffer *content, const char *object, Error *error)
{
	char digits[SHA256_DIGITS + 1];

	if (strlen(object) == SHA256_DIGITS) {
		crypto_hash_sha256_state state;
		int length = snprintf(digits, sizeof(digits), "blob %zu", content->size);

		crypto_hash_sha256_init(&state);
		hash_block(&state, digits, (size_t)length + 1);
		hash_block(&state, buffer_text(content), content->size);
		finish_hash(&state, digits);
	} else {
		git_oid name;

		if (git_odb_hash(&name, buffer_text(content), content->size, GIT_OBJECT_BLOB) < 0)
			return error_set(error, ERROR_FAILED, "cannot hash a file to compare it with git's %s", object);
		git_oid_tostr(digits, sizeof(digits), &name);
	}
	return text_equal(digits, object);
}

/* False, with @text spoilt, unless it has lines and all of them end in CRLF. */
static bool strip_carriage_returns(Buffer *text)
{
	size_t kept = 0;

	if (text->size == 0 || !memchr(text->data, '\r', text->size))
		return false;
	for (size_t i = 0; i < text->size; i++) {
		if (text->data[i] == '\n')
			return false;
		i += text->data[i] == '\r' && text->data[i + 1] == '\n';
		text->data[kept++] = text->data[i];
	}
	bool changed = kept < text->size;
	buffer_truncate(text, kept);
	return changed;
}

static int matches_in_memory(const char *object, const Version *version, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (version_read(version, (size_t)version->size, &content, error) < 0)
		return -1;
	int same = has_name(&content, object, error);
	if (same != 0 || version->kind != VERSION_FILE || !strip_carriage_returns(&content))
		return same;
	return has_name(&content, object, error);
}

static int matches_pointer(const char *object, const Version *version, Error *error)
{
	_cleanup_(buffer_clear) Buffer pointer = { 0 };
	char digits[SHA256_DIGITS + 1];
	crypto_hash_sha256_state state;

	crypto_hash_sha256_init(&state);
	if (version_stream(version, hash_block, &state, error) < 0)
		return -1;
	finish_hash(&state, digits);
	buffer_printf(&pointer, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %" PRIu64 "\n", digits,
		      version->size);
	return has_name(&pointer, object, error);
}

static int matches_by_git(const GitHost *host, const char *object, const Version *version, Error *error)
{
	_cleanup_(buffer_clear) Buffer name = { 0 };
	struct stat status;
	_cleanup_close_ int fd = open_regular_beneath(version->root, version->path, &status);

	if (fd < 0)
		return error_errno(error, "cannot read %s", version->path);
	if (git_command_status(host, GIT_ARGUMENTS("hash-object", "--no-filters", "--stdin"), fd, &name, error) != 0)
		return -1;
	return text_after(buffer_text(&name), object) != NULL;
}

static int matches_large(const GitHost *host, const char *object, const Version *version, Error *error)
{
	_cleanup_(buffer_clear) Buffer answer = { 0 };

	/* A partial clone may lack the blob, and then git has not put it anywhere. */
	int code = git_command_status(host, GIT_ARGUMENTS("cat-file", "-s", object), -1, &answer, error);
	if (code != 0)
		return code < 0 ? -1 : 0;
	uint64_t size = strtoull(buffer_text(&answer), NULL, 10);
	if (size <= POINTER_SIZE_MAX) {
		_cleanup_free_ char *line = xasprintf("\nsize %" PRIu64 "\n", version->size);

		if (git_command(host, GIT_ARGUMENTS("cat-file", "blob", object), &answer, error) < 0)
			return -1;
		return strstr(buffer_text(&answer), line) ? matches_pointer(object, version, error) : 0;
	}
	if (version->size < size || version->size / 2 > size)
		return 0;
	if (version->size <= IN_MEMORY_MAX || version->content)
		return matches_in_memory(object, version, error);
	return version->size == size ? matches_by_git(host, object, version, error) : 0;
}

int blob_matches(const GitHost *host, const char *object, const Version *version, Error *error)
{
	if (version->size > CHEAP_SIZE)
		return matches_large(host, object, version, error);
	int same = matches_in_memory(object, version, error);
	return same != 0 || version->kind != VERSION_FILE ? same : matches_pointer(object, version, error);
}
