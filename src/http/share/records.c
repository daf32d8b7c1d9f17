#include "src/http/share/records.h"

#include <poll.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/http/private_file.h"
#include "src/http/share/protocol.h"
#include "src/supervisor/lock.h"

#define FORMAT_VERSION 1
#define FILE_MAX MIB

typedef struct Record {
	Share share;
	int offer;
} Record;

static struct {
	pthread_mutex_t lock;
	char *path;
	bool loaded;
	Record *items;
	size_t count;
	size_t capacity;
} records = { .lock = PTHREAD_MUTEX_INITIALIZER };

#define MEMBER(name, type)                                                        \
	{                                                                         \
#name, type, offsetof(Share, name), sizeof(((Share *)NULL)->name) \
	}

/* clang-format off */

static const struct {
	const char *key;
	JsonType type;
	size_t offset;
	size_t size;
} members[] = {
	MEMBER(id, JSON_STRING), MEMBER(url, JSON_STRING), MEMBER(listen, JSON_STRING), MEMBER(sandbox_id, JSON_STRING),
	MEMBER(session_id, JSON_INTEGER), MEMBER(session_created_ms, JSON_INTEGER), MEMBER(session, JSON_STRING),
	MEMBER(port, JSON_INTEGER), MEMBER(guessable, JSON_BOOLEAN), MEMBER(keep_host, JSON_BOOLEAN),
	MEMBER(created_ms, JSON_INTEGER), MEMBER(expires_ms, JSON_INTEGER),
};

/* clang-format on */

void share_list_clear(ShareList *list)
{
	free(list->items);
	*list = (ShareList){ 0 };
}

char *share_name(const Share *share)
{
	const char *host = path_name(share->url);

	return xstrndup(host, strcspn(host, "."));
}

static bool share_read(const Json *object, Share *share)
{
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const Json *value = json_get(object, members[i].key);
		char *place = (char *)share + members[i].offset;

		if (!value || value->type != members[i].type ||
		    (value->type == JSON_STRING && value->length >= members[i].size))
			return false;
		if (value->type == JSON_STRING)
			memcpy(place, value->string, value->length + 1);
		else if (value->type == JSON_INTEGER)
			memcpy(place, &value->integer, sizeof(value->integer));
		else
			memcpy(place, &value->boolean, sizeof(value->boolean));
	}
	return share->port > 0 && share->port <= UINT16_MAX;
}

static void share_write(const Share *share, Json *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const void *place = (const char *)share + members[i].offset;

		if (members[i].type == JSON_STRING)
			json_set_string(object, members[i].key, place);
		else if (members[i].type == JSON_INTEGER)
			json_set_integer(object, members[i].key, *(const int64_t *)place);
		else
			json_set_boolean(object, members[i].key, *(const bool *)place);
	}
}

static void drop(Record *record)
{
	close_fd(&record->offer);
	memmove(record, record + 1, (size_t)(records.items + --records.count - record) * sizeof(*record));
}

static int read_records(Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, records.path, FILE_MAX, &text) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", records.path);
	_cleanup_json_ Json *file = json_parse(buffer_text(&text), text.size, error);
	bool sound = json_get_integer(file, "version") == FORMAT_VERSION;

	JSON_FOREACH(object, json_get(file, "shares")) {
		Record *record = ARRAY_PUSH(&records);

		record->offer = -1;
		sound = sound && share_read(object, &record->share);
	}
	if (sound)
		return 0;
	records.count = 0;
	error_set(error, ERROR_FAILED, "%s is damaged, or was written by a later ephrun", records.path);
	return error_hint(error, "to revoke every share, delete it and run 'ephrun shutdown'");
}

static int load(Error *error)
{
	if (!records.loaded && read_records(error) < 0)
		return -1;
	records.loaded = true;
	for (size_t i = records.count; i-- > 0;)
		if (records.items[i].share.expires_ms && records.items[i].share.expires_ms <= wall_ms())
			drop(&records.items[i]);
	return 0;
}

/* @omitted may be NULL. */
static int save(const Record *omitted, Error *error)
{
	_cleanup_json_ Json *file = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_set_integer(file, "version", FORMAT_VERSION);
	Json *list = json_set(file, "shares", json_new(JSON_ARRAY));
	ARRAY_FOREACH(record, &records)
		if (record != omitted)
			share_write(&record->share, json_append(list, json_new(JSON_OBJECT)));
	json_write(&text, file);
	buffer_append_char(&text, '\n');
	return private_file_replace(records.path, &text) < 0 ? error_errno(error, "cannot write %s", records.path) : 0;
}

static Record *find(const char *id)
{
	ARRAY_FOREACH(record, &records)
		if (text_equal(record->share.id, id))
			return record;
	return NULL;
}

static bool is_of(const Share *share, const char *sandbox_id, int64_t session_id)
{
	return share->session_id == session_id && text_equal(share->sandbox_id, sandbox_id);
}

void records_open(const Instance *instance)
{
	records.path = path_join(instance->state_directory, SHARES_FILE);
}

void records_close(void)
{
	while (records.count > 0)
		drop(&records.items[records.count - 1]);
	free(TAKE_POINTER(records.items));
	records.capacity = 0;
	replace_string(&records.path, NULL);
}

int records_list(const char *sandbox_id, int64_t session_id, ShareList *list, Error *error)
{
	HOLD(&records.lock);

	if (load(error) < 0)
		return -1;
	ARRAY_FOREACH(record, &records) {
		if (sandbox_id && !is_of(&record->share, sandbox_id, session_id))
			continue;
		if (record->offer >= 0 && poll(&(struct pollfd){ .fd = record->offer, .events = POLLIN }, 1, 0) > 0)
			close_fd(&record->offer);
		record->share.served = record->offer >= 0;
		*ARRAY_PUSH(list) = record->share;
	}
	return 0;
}

static int check_room(const Share *share, Error *error)
{
	_cleanup_free_ char *name = share_name(share);
	size_t of_session = 0;

	ARRAY_FOREACH(record, &records) {
		_cleanup_free_ char *other = share_name(&record->share);

		of_session += is_of(&record->share, share->sandbox_id, share->session_id);
		/* A failure is on record for others to read, and this name may be another's secret. */
		if (text_equal(name, other)) {
			error_set(error, ERROR_EXISTS, "that name is taken by the share %s", record->share.id);
			return error_hint(error, "choose another, or run 'ephrun share rm %s'", record->share.id);
		}
	}
	if (of_session < SESSION_SHARES_MAX && records.count < SHARES_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "there may be %d shares of a session, and %d in all", SESSION_SHARES_MAX,
		  SHARES_MAX);
	return error_hint(error, "revoke some with 'ephrun share rm'");
}

int records_put(const Share *share, Error *error)
{
	HOLD(&records.lock);

	if (load(error) < 0)
		return -1;
	Record *record = find(share->id);
	if (!record && check_room(share, error) < 0)
		return -1;
	if (!record) {
		record = ARRAY_PUSH(&records);
		record->offer = -1;
	}
	const Share former = TAKE(record->share, *share);
	record->share.revoked = former.revoked;
	if (save(NULL, error) == 0)
		return 0;
	record->share = former;
	if (!*former.id)
		drop(record);
	return -1;
}

void records_mark_revoked(const char *id)
{
	HOLD(&records.lock);
	Record *record = find(id);

	if (record)
		record->share.revoked = true;
}

int records_remove(const char *id, Error *error)
{
	HOLD(&records.lock);
	Record *record = find(id);

	if (!record)
		return 0;
	/* While the file has it, the next supervisor would serve it: so it stays listed, for another try. */
	if (save(record, error) < 0)
		return -1;
	drop(record);
	return 0;
}

bool records_note_offer(const char *id, int offer)
{
	HOLD(&records.lock);
	Record *record = find(id);

	if (!record || record->share.revoked) {
		close_fd(&offer);
		return false;
	}
	close_fd(&record->offer);
	record->offer = offer;
	record->share.failures = offer < 0 ? record->share.failures + 1 : 0;
	return true;
}
