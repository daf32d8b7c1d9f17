#include "src/http/webhook/message.h"

#include <inttypes.h>
#include <sodium.h>

#include "src/base/base64.h"
#include "src/base/clock.h"
#include "src/base/text.h"

#define SECRET_PREFIX "whsec_"

char *message_new_secret(Error *error)
{
	Buffer text = { 0 };
	char key[32];

	if (sodium_init() < 0) {
		error_set(error, ERROR_FAILED, "cannot start libsodium, to make a secret");
		return NULL;
	}
	randombytes_buf(key, sizeof(key));
	buffer_append_text(&text, SECRET_PREFIX);
	base64_encode(&text, key, sizeof(key));
	return buffer_take(&text);
}

char *message_body(const Json *event, const char *tenant)
{
	_cleanup_json_ Json *body = json_new(JSON_OBJECT);
	int64_t time_ms = json_get_integer(event, "time_ms");
	time_t seconds = (time_t)(time_ms / SECOND_MS);
	Buffer text = { 0 };
	struct tm parts = { 0 };
	char date[64];

	gmtime_r(&seconds, &parts);
	int size = (int)strftime(date, sizeof(date), "%FT%T", &parts);
	_cleanup_free_ char *timestamp = xasprintf("%.*s.%03dZ", size, date, (int)(time_ms % SECOND_MS));
	json_set_string(body, "type", json_get_string(event, "name"));
	json_set_string(body, "timestamp", timestamp);
	json_set_string(json_set(body, "data", json_copy(event)), "tenant", tenant);
	json_write(&text, body);
	return buffer_take(&text);
}

void message_sign(const char *secret, const char *id, const char *body, StringList *headers)
{
	_cleanup_(buffer_clear) Buffer key = { 0 };
	Buffer signature = { 0 };
	int64_t now = wall_ms() / SECOND_MS;
	_cleanup_free_ char *content = xasprintf("%s.%" PRId64 ".%s", id, now, body);
	const char *encoded = text_after(secret, SECRET_PREFIX) ?: secret;
	unsigned char mac[crypto_auth_hmacsha256_BYTES];
	crypto_auth_hmacsha256_state state;

	base64_decode(&key, encoded, strlen(encoded));
	crypto_auth_hmacsha256_init(&state, (const unsigned char *)buffer_text(&key), key.size);
	crypto_auth_hmacsha256_update(&state, (const unsigned char *)content, strlen(content));
	crypto_auth_hmacsha256_final(&state, mac);
	buffer_append_text(&signature, "webhook-signature: v1,");
	base64_encode(&signature, (const char *)mac, sizeof(mac));
	strlist_take(headers, xasprintf("webhook-id: %s", id));
	strlist_take(headers, xasprintf("webhook-timestamp: %" PRId64, now));
	strlist_take(headers, buffer_take(&signature));
}
