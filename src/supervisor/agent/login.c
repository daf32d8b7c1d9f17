#include "src/supervisor/agent/login.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/agent/login_text.h"
#include "src/supervisor/lock.h"

#define FILE_MAX (16 * MIB)
#define VALUE_MAX (16 * KIB)
#define ITEMS_MAX 64
#define PARTS_MAX 64
/* Agents run a value that starts with '!', expand '$' and '{', and find an endpoint after a ';'. */
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~+/=:@ "

/* Sessions share the host's files. */
static pthread_mutex_t exchange_lock = PTHREAD_MUTEX_INITIALIZER;

/* One end's file. A part of it is an object at the top, such as one provider's, or with the name "" the top itself. */
typedef struct Side {
	int root;
	char *path;
	Buffer text;
	Json *json;
	bool changed;
} Side;

static void side_clear(Side *side)
{
	free(side->path);
	buffer_clear(&side->text);
	json_free(side->json);
}

void login_clear(Login *login)
{
	place_clear(&login->place);
	strlist_clear(&login->members);
	json_free(TAKE_POINTER(login->agreed));
}

static uint64_t hash_status(uint64_t hash, const Side *side)
{
	struct stat status;

	if (stat_beneath(side->root, side->path, &status) < 0)
		return hash_text(hash, "");
	const int64_t facts[] = { (int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec,
				  status.st_ctim.tv_nsec };
	return hash_bytes(hash, facts, sizeof(facts));
}

static int side_read(Side *side, Error *error)
{
	struct stat status;

	if (place_read(side->root, side->path, FILE_MAX, &side->text, &status) < 0) {
		if (errno != ENOENT)
			return error_errno(error, "cannot read it as a plain file");
	} else if (side->text.size == 0 && text_ends_with(side->path, ".json")) {
		/* Its writer has truncated it, and is not done. */
		return error_set(error, ERROR_FAILED, "it is empty");
	}
	side->json = login_text_read(side->path, &side->text, error);
	return side->json ? 0 : -1;
}

static int side_write(Side *side, bool durable)
{
	login_text_write(side->path, &side->text, side->json);
	return place_write(side->root, side->path,
			   &(Writing){ .content = &side->text, .mode = 0600, .durable = durable });
}

/* The profile's words for the members of @part. A '*' takes no '/', so a session cannot name a part after a URL. */
static void list_members(const Login *login, const char *part, StringList *members)
{
	bool matches = false;

	ARRAY_FOREACH(word, &login->members) {
		if (text_ends_with(*word, ":")) {
			_cleanup_free_ char *pattern = xstrndup(*word, strlen(*word) - 1);
			matches = !*pattern == !*part && fnmatch(pattern, part, FNM_PATHNAME) == 0;
		} else if (matches) {
			strlist_add(members, *word);
		}
	}
}

static char *member_name(const char *member)
{
	return xstrndup(member, strcspn(member, "=!"));
}

static Json *part_of(const Side *side, const char *part)
{
	Json *json = *part ? json_get(side->json, part) : side->json;

	return json && json->type == JSON_OBJECT ? json : NULL;
}

/* The members of a part as text, which is empty if it has none of them. */
static char *describe(const Json *part, const StringList *members)
{
	Buffer text = { 0 };

	ARRAY_FOREACH(member, members) {
		_cleanup_free_ char *name = member_name(*member);
		const Json *value = json_get(part, name);

		if (value && value->type != JSON_NULL) {
			buffer_printf(&text, "\n%s=", name);
			json_write(&text, value);
		}
	}
	return text.data ? buffer_take(&text) : xstrdup("");
}

static bool is_token(const char *text, size_t length)
{
	return length <= VALUE_MAX && strspn(text, TOKEN_CHARACTERS) == length;
}

static bool is_plain(const Json *value)
{
	if (value->type == JSON_OBJECT || json_count(value) > ITEMS_MAX)
		return false;
	JSON_FOREACH(item, value)
		if (item->type != JSON_STRING || !is_plain(item))
			return false;
	return value->type != JSON_STRING || is_token(value->string, value->length);
}

static bool is_among(const Json *value, const char *choices)
{
	_cleanup_free_ char *copy = xstrdup(choices);

	for (char *rest = copy, *choice; value && value->type == JSON_STRING && (choice = strsep(&rest, "|"));)
		if (text_equal(value->string, choice))
			return true;
	return false;
}

static int check_part(const Json *part, const StringList *members, Error *error)
{
	ARRAY_FOREACH(member, members) {
		_cleanup_free_ char *name = member_name(*member);
		const char *choices = strchr(*member, '=');
		const Json *value = json_get(part, name);

		if ((value && !is_plain(value)) || (choices && !is_among(value, choices + 1)))
			return error_set(error, ERROR_FORBIDDEN, "its '%s' is not of a form that may leave a session",
					 name);
	}
	return 0;
}

/* A refresh changes neither a key nor an account. */
static int check_fixed(const Json *outer, const Json *inner, const StringList *members, Error *error)
{
	ARRAY_FOREACH(member, members) {
		_cleanup_free_ char *name = member_name(*member);
		const char *standing = text_ends_with(*member, "!") ? json_get_string(outer, name) : NULL;

		if (standing && *standing && !text_equal(standing, json_get_string(inner, name)))
			return error_set(error, ERROR_FORBIDDEN,
					 "its '%s' is not yours; to change that, log in on the host", name);
	}
	return 0;
}

static bool displaces(const Side *side, const char *part)
{
	const Json *member = json_get(side->json, part);

	return member && member->type != JSON_OBJECT && member->type != JSON_NULL;
}

static void copy_part(const Side *from, Side *to, const char *part, const StringList *members)
{
	const Json *source = part_of(from, part);
	Json *target = part_of(to, part);

	to->changed = true;
	if (!source) {
		json_free(json_detach(to->json, part));
		return;
	}
	if (!target)
		target = json_set(to->json, part, json_new(JSON_OBJECT));
	ARRAY_FOREACH(member, members) {
		_cleanup_free_ char *name = member_name(*member);

		if (json_get(source, name))
			json_set(target, name, json_copy(json_get(source, name)));
		else
			json_free(json_detach(target, name));
	}
}

typedef struct Exchange {
	const Login *login;
	Side host;
	Side inside;
	bool restores;
	Json *agreed; /* once both are written */
} Exchange;

static void exchange_clear(Exchange *exchange)
{
	close_fd(&exchange->host.root);
	side_clear(&exchange->host);
	side_clear(&exchange->inside);
	json_free(exchange->agreed);
}

static char *digest(const char *description)
{
	return *description ? xasprintf("%016" PRIx64, hash_text(HASH_START, description)) : NULL;
}

static int exchange_part(Exchange *exchange, const char *part, Error *error)
{
	_cleanup_(strlist_clear) StringList members = { 0 };

	list_members(exchange->login, part, &members);
	_cleanup_free_ char *outer = describe(part_of(&exchange->host, part), &members);
	_cleanup_free_ char *inner = describe(part_of(&exchange->inside, part), &members);
	_cleanup_free_ char *standing = digest(outer);
	bool host_changed = !text_equal(standing, json_get_string(exchange->login->agreed, part));
	int result = 0;

	if (!text_equal(outer, inner) && (host_changed || (!*inner && exchange->restores))) {
		copy_part(&exchange->host, &exchange->inside, part, &members);
	} else if (!text_equal(outer, inner) && *inner) {
		result = check_part(part_of(&exchange->inside, part), &members, error);
		if (result == 0)
			result = check_fixed(part_of(&exchange->host, part), part_of(&exchange->inside, part), &members,
					     error);
		if (result == 0 && displaces(&exchange->host, part))
			result = error_set(error, ERROR_FORBIDDEN, "its '%.100s' is no login on the host", part);
		if (result == 0 && !*outer && json_count(exchange->agreed) >= PARTS_MAX)
			result = error_set(error, ERROR_LIMIT, "it holds more than %d logins", PARTS_MAX);
		if (result == 0) {
			copy_part(&exchange->inside, &exchange->host, part, &members);
			replace_string(&standing, digest(inner));
		}
	}
	if (standing)
		json_set_string(exchange->agreed, part, standing);
	return result;
}

/* Fails if any part was refused, though the others are exchanged. */
static int exchange_parts(Exchange *exchange, Error *error)
{
	_cleanup_(strlist_clear) StringList parts = { 0 };
	int result = 0;

	strlist_add(&parts, "");
	JSON_FOREACH(member, exchange->host.json)
		if (member->type == JSON_OBJECT && *member->key)
			strlist_add(&parts, member->key);
	size_t limit = parts.count + PARTS_MAX;
	JSON_FOREACH(member, exchange->inside.json)
		if (member->type == JSON_OBJECT && parts.count < limit && is_token(member->key, strlen(member->key)) &&
		    !strlist_contains(&parts, member->key))
			strlist_add(&parts, member->key);
	ARRAY_FOREACH(part, &parts)
		if (exchange_part(exchange, *part, error) < 0)
			result = -1;
	return result;
}

/* The user's own links are followed. The file need not be there yet. */
static char *resolve(const char *path)
{
	char *real = path_real(path);

	if (real || text_equal(path, "/"))
		return real ? real : xstrdup(path);
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *real_parent = resolve(parent);
	return path_join(real_parent, path_name(path));
}

int login_exchange(Login *login, int home, bool restores, Error *error)
{
	HOLD(&exchange_lock);
	_cleanup_free_ char *real = resolve(login->place.host);
	_cleanup_(exchange_clear) Exchange exchange = {
		.login = login,
		.host = { .root = open("/", O_PATH | O_CLOEXEC), .path = xstrdup(real + 1) },
		.inside = { .root = home, .path = xstrdup(login->place.inside) },
		.restores = restores,
		.agreed = json_new(JSON_OBJECT),
	};
	uint64_t seen = hash_status(hash_status(HASH_START, &exchange.host), &exchange.inside);

	if (seen == login->seen && !restores)
		return 0;
	if (side_read(&exchange.host, error) < 0)
		return error_context(error, "on the host");
	if (side_read(&exchange.inside, error) < 0)
		return error_context(error, "in the session");
	int result = exchange_parts(&exchange, error);
	if (hash_status(hash_status(HASH_START, &exchange.host), &exchange.inside) != seen)
		return error_set(error, ERROR_BUSY, "it was being written");
	if ((exchange.host.changed && side_write(&exchange.host, true) < 0) ||
	    (exchange.inside.changed && side_write(&exchange.inside, false) < 0))
		return error_errno(error, "cannot write it");
	json_free(login->agreed);
	login->agreed = TAKE_POINTER(exchange.agreed);
	login->seen = result == 0 ? seen : 0;
	return result;
}
