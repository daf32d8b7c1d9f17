#include "overlay/git/secrets.h"

#include <ctype.h>

#include "src/base/text.h"

static const char *const dropped_keys[] = {
	/* Credentials, and the ways to them. */
	"credential.*",
	"core.askpass",
	"core.sshcommand",
	"core.gitproxy",
	"http.extraheader",
	"http.cookiefile",
	"http.savecookies",
	"http.sslkey",
	"http.sslcert",
	"http.proxysslkey",
	"http.proxysslcert",
	"*.proxy",
	"sendemail.*",
	"imap.*",
	/* Signing, which would fail every commit without the keys. */
	"*.gpgsign",
	"tag.forcesignannotated",
	"user.signingkey",
	"gpg.*",
	/* Programs, sockets and schedules of the host. */
	"core.fsmonitor",
	"core.usebuiltinfsmonitor",
	"maintenance.*",
	"trace2.*",
};

static const char *const secret_name_parts[] = {
	"token", "password", "passwd", "passphrase", "secret", "credential", "oauth", "authorization", "cookie",
};

static const char *const secret_name_ends[] = { "pass", "key", "auth", "-pat", "pwd" };

static const char *const secret_value_parts[] = {
	"authorization:", "bearer ", "private-token", "password=", "token=", "secret=", "private key-----",
};

/* Each is followed by a long run of letters and digits. */
static const char *const token_prefixes[] = {
	"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-", "hf_", "npm_", "AKIA",
};
#define TOKEN_LENGTH_MIN 16

static const char *const secret_file_parts[] = { "credential", "netrc", "cookie", "token", "password", ".pem", "id_" };

#define CONTAINS_ANY(text, parts) contains_any(text, parts, ARRAY_SIZE(parts))

static bool contains_any(const char *text, const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasestr(text, parts[i]))
			return true;
	return false;
}

static bool has_token(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(token_prefixes); i++) {
		for (const char *at = text; (at = strstr(at, token_prefixes[i])); at++) {
			const char *body = at + strlen(token_prefixes[i]);
			size_t length = 0;
			bool capital = false; /* which tells a token from a long name with hyphens */

			for (; isalnum((unsigned char)body[length]) || body[length] == '_' || body[length] == '-';
			     length++)
				capital = capital || isupper((unsigned char)body[length]);
			if (capital && length >= TOKEN_LENGTH_MIN && (at == text || !isalnum((unsigned char)at[-1])))
				return true;
		}
	}
	return false;
}

static const char *find_any(const char *at, const char *end, const char *characters)
{
	while (at < end && *at && !strchr(characters, *at))
		at++;
	return at;
}

/* Over ssh the user's name is needed and no secret. Elsewhere it is often the token itself. */
void secrets_scrub_urls(const char *text, size_t size, Buffer *clean)
{
	const char *end = text + size;

	for (const char *mark; (mark = memmem(text, (size_t)(end - text), "://", 3));) {
		bool ssh = mark - text >= 3 && memcmp(mark - 3, "ssh", 3) == 0;
		const char *authority = mark + 3;
		const char *sign = memrchr(authority, '@', (size_t)(find_any(authority, end, "/ \t\n") - authority));

		buffer_append(clean, text, (size_t)(authority - text));
		text = sign ? sign + 1 : authority;
		if (sign && ssh) {
			buffer_append(clean, authority, (size_t)(find_any(authority, sign, ":") - authority));
			buffer_append_char(clean, '@');
		}
		const char *query = find_any(text, end, "? \t\n\"'");
		if (query < end && *query == '?') {
			const char *stop = find_any(query, end, " \t\n\"'");
			_cleanup_free_ char *fields = xstrndup(query, (size_t)(stop - query));

			if (CONTAINS_ANY(fields, secret_name_parts) || strcasestr(fields, "key=") ||
			    strcasestr(fields, "sig")) {
				buffer_append(clean, text, (size_t)(query - text));
				text = stop;
			}
		}
	}
	buffer_append(clean, text, (size_t)(end - text));
}

static void scrub_text(char **text)
{
	Buffer clean = { 0 };

	if (!*text)
		return;
	secrets_scrub_urls(*text, strlen(*text), &clean);
	replace_string(text, buffer_take(&clean));
}

static bool has_secret_name(const ConfigEntry *entry)
{
	/* The names of aliases and pagers are git's commands; and interactive.singleKey is about the keyboard. */
	if (config_entry_is(entry, "alias.*") || config_entry_is(entry, "pager.*") ||
	    config_entry_is(entry, "interactive.singlekey"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(secret_name_ends); i++)
		if (text_ends_with(entry->name, secret_name_ends[i]))
			return true;
	return CONTAINS_ANY(entry->name, secret_name_parts) || CONTAINS_ANY(entry->section, secret_name_parts);
}

static bool is_secret(ConfigEntry *entry, _unused_ const void *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(dropped_keys); i++)
		if (config_entry_is(entry, dropped_keys[i]))
			return true;
	scrub_text(&entry->subsection);
	scrub_text(&entry->value);
	return has_secret_name(entry) || (entry->subsection && has_token(entry->subsection)) ||
	       (entry->value && (has_token(entry->value) || CONTAINS_ANY(entry->value, secret_value_parts)));
}

void secrets_scrub_config(Config *config)
{
	config_filter(config, is_secret, NULL);
}

void secrets_list_files(const Config *config, StringList *files)
{
	ARRAY_FOREACH(entry, config) {
		if (!entry->value)
			continue;
		const char *option =
			config_entry_is(entry, "credential.helper") ? strstr(entry->value, "--file") : NULL;
		if (option) {
			option += strlen("--file");
			option += strspn(option, "= \"'");
			strlist_take(files, xstrndup(option, strcspn(option, "\"'")));
			strlist_take(files, xstrndup(option, strcspn(option, " ")));
		} else if (config_entry_is(entry, "http.cookiefile") || config_entry_is(entry, "http.sslkey") ||
			   config_entry_is(entry, "http.sslcert") || config_entry_is(entry, "user.signingkey")) {
			strlist_add(files, entry->value);
		}
	}
}

bool secrets_in_file(const char *name)
{
	return CONTAINS_ANY(name, secret_file_parts);
}
