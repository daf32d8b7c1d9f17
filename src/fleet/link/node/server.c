#include "src/fleet/link/node/server.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/protocol.h"

#define CONNECT_PATIENCE_MS (3 * SECOND_MS)
#define REQUEST_PATIENCE_MS (3 * SECOND_MS)
#define WRITE_PATIENCE_MS (10 * SECOND_MS)
#define LIBRARY_PATIENCE_MS (2 * SECOND_MS)
#define PASSWORD_MAX (4 * KIB)
#define SUBSCRIPTIONS_MAX 3
#define ROLE_SUBJECT "ephrun.role."

DEFINE_CLEANUP(natsOptions *, natsOptions_Destroy)

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static Line current;
static natsSubscription *subscriptions[SUBSCRIPTIONS_MAX];
static size_t subscription_count;
static atomic_int delivering; /* subscriptions whose handler may yet be running */
static _Atomic Role role;
static void (*_Atomic on_broken)(void);

Line line_take(void)
{
	pthread_rwlock_rdlock(&lock);
	return current;
}

void line_release(_unused_ Line *line)
{
	pthread_rwlock_unlock(&lock);
}

Role server_role(void)
{
	return role;
}

const char *role_name(Role which)
{
	static const char *const names[] = { NULL, "worker", "operator", "unconfined" };

	return names[which];
}

/* The library's own words, without the place in its source that they begin with. */
static const char *last_words(natsStatus status)
{
	const char *text = nats_GetLastError(NULL);
	const char *rest = text && text[0] == '(' ? strstr(text, "): ") : NULL;

	return rest ? rest + strlen("): ") : natsStatus_GetText(status);
}

static int unusable(const char *key, const char *path, const char *cause, Error *error)
{
	error_set(error, ERROR_SETTINGS, "cannot use %s, the %s of [fleet]: %s", path, key, cause);
	return error_hint(error, "mend that file; it is read again at each attempt to connect");
}

static int set_password(natsOptions *options, const char *user, const char *path, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (read_file(AT_FDCWD, path, PASSWORD_MAX, &content) < 0)
		return unusable("password_file", path, strerror(errno), error);
	buffer_truncate(&content, strcspn(buffer_text(&content), "\r\n"));
	const char *password = text_after(buffer_text(&content), "\xef\xbb\xbf") ?: buffer_text(&content);
	/* The library puts it between quotes as it is. */
	if (!*password || strpbrk(password, "\"\\\t"))
		return unusable("password_file", path, "its first line is empty, or has a quote, backslash or tab",
				error);
	natsStatus status = natsOptions_SetUserInfo(options, user, password);
	explicit_bzero(content.data, content.size);
	return status == NATS_OK ? 0 : unusable("password_file", path, last_words(status), error);
}

static char *host_of(const char *url)
{
	const char *host = strstr(url, "://") + strlen("://");

	return host[0] == '[' ? xstrndup(host + 1, strcspn(host + 1, "]")) : xstrndup(host, strcspn(host, ":"));
}

static int set_credentials(natsOptions *options, const Json *settings, const char *url, Error *error)
{
	const char *authority = json_get_string(settings, "tls_ca");
	const char *certificate = json_get_string(settings, "tls_cert");
	const char *password = json_get_string(settings, "password_file");
	const char *credentials = json_get_string(settings, "credentials");
	_cleanup_free_ char *host = host_of(url);
	natsStatus status;

	/* Some builds of the library would take any certificate of the authority's, unless they are told the name. */
	if (json_get_boolean(settings, "encrypted") &&
	    ((status = natsOptions_SetSecure(options, true)) != NATS_OK ||
	     (status = natsOptions_SetExpectedHostname(options, host)) != NATS_OK))
		return error_set(error, ERROR_FAILED, "cannot set up TLS: %s", last_words(status));
	if (authority && (status = natsOptions_LoadCATrustedCertificates(options, authority)) != NATS_OK)
		return unusable("tls_ca", authority, last_words(status), error);
	if (certificate && (status = natsOptions_LoadCertificatesChain(
				    options, certificate, json_get_string(settings, "tls_key"))) != NATS_OK)
		return unusable("tls_cert", certificate, last_words(status), error);
	if (credentials && (status = natsOptions_SetUserCredentialsFromFiles(options, credentials, NULL)) != NATS_OK)
		return unusable("credentials", credentials, last_words(status), error);
	if (!password)
		return 0;
	return set_password(options, json_get_string(settings, "user") ?: json_get_string(settings, "name"), password,
			    error);
}

static void on_closed(_unused_ natsConnection *connection, _unused_ void *context)
{
	on_broken();
}

/* The library would print these. A refusal is found by server_confirm(), and what a slow reader lost is sent again. */
static void on_error(_unused_ natsConnection *connection, _unused_ natsSubscription *subscription,
		     _unused_ natsStatus status, _unused_ void *context)
{
}

static int cannot_connect(natsStatus status, const char *url, bool encrypted, Error *error)
{
	const char *words = last_words(status);

	if (status == NATS_CONNECTION_AUTH_FAILED || strcasestr(words, "authorization") ||
	    strcasestr(words, "authentication")) {
		error_set(error, ERROR_FORBIDDEN, "the server at %s has refused this node's credentials", url);
		return error_hint(error,
				  "give [fleet] the tls_cert and tls_key, password_file or credentials of a user "
				  "that the server knows");
	}
	if (status == NATS_SECURE_CONNECTION_WANTED) {
		error_set(error, ERROR_UNAVAILABLE, "the server at %s does not offer TLS, which [fleet] asks for", url);
		return error_hint(error, "give the server a certificate; see docs/fleet.md");
	}
	if (status == NATS_SSL_ERROR || status == NATS_SECURE_CONNECTION_REQUIRED || strstr(words, "SSL")) {
		error_set(error, ERROR_FORBIDDEN, "TLS with the server at %s has failed, over a certificate: %s", url,
			  words);
		return error_hint(error, "the server's must be from tls_ca in [fleet] and name the url's host, and it "
					 "may want ours, tls_cert");
	}
	error_set(error, ERROR_UNAVAILABLE, "no NATS server answers at %s: %s", url, words);
	if (encrypted && status != NATS_NO_SERVER && status != NATS_TIMEOUT)
		return error_hint(error, "it may have refused our certificate, tls_cert in [fleet]; see its log");
	return error_hint(error, "start one there with 'nats-server -js', or change url in [fleet]");
}

/* The subject of the last thing that the server has refused, and more; or "". */
static const char *last_refusal(natsConnection *connection)
{
	const char *text = NULL;

	return natsConnection_GetLastError(connection, &text) == NATS_NOT_PERMITTED && text ? text : "";
}

static natsStatus find_role(natsConnection *connection)
{
	for (Role tried = ROLE_UNCONFINED; tried > ROLE_WORKER; tried--) {
		_cleanup_free_ char *subject = xasprintf(ROLE_SUBJECT "%s", role_name(tried));
		natsStatus status = natsConnection_Publish(connection, subject, NULL, 0)
					    ?: natsConnection_FlushTimeout(connection, REQUEST_PATIENCE_MS);

		if (status != NATS_OK)
			return status;
		if (!strstr(last_refusal(connection), subject)) {
			role = tried;
			return NATS_OK;
		}
	}
	role = ROLE_WORKER;
	return NATS_OK;
}

int server_connect(const Json *settings, const char *url, void (*broken)(void), Error *error)
{
	const char *name = json_get_string(settings, "name");
	_cleanup_free_ char *inbox = xasprintf("ephrun.inbox.%s", name);
	_cleanup_(natsOptions_Destroyp) natsOptions *options = NULL;
	Line line = { 0 };

	on_broken = broken;
	natsStatus status = natsOptions_Create(&options) ?:
			    natsOptions_SetURL(options, url) ?:
			    natsOptions_SetName(options, name) ?:
			    natsOptions_SetCustomInboxPrefix(options, inbox) ?:
			    natsOptions_SetAllowReconnect(options, false) ?:
			    natsOptions_SetIgnoreDiscoveredServers(options, true) ?:
			    natsOptions_SetTimeout(options, CONNECT_PATIENCE_MS) ?:
			    natsOptions_SetWriteDeadline(options, WRITE_PATIENCE_MS) ?:
			    natsOptions_SetSendAsap(options, true) ?:
			    natsOptions_SetErrorHandler(options, on_error, NULL) ?:
			    natsOptions_SetClosedCB(options, on_closed, NULL);
	if (status != NATS_OK)
		return error_set(error, ERROR_SETTINGS, "cannot use the server at %s: %s", url, last_words(status));
	if (set_credentials(options, settings, url, error) < 0)
		return -1;
	status = natsConnection_Connect(&line.connection, options) ?:
		 find_role(line.connection) ?:
		 natsConnection_JetStream(&line.jetstream, line.connection, &(jsOptions){ .Wait = REQUEST_PATIENCE_MS });
	if (status != NATS_OK) {
		cannot_connect(status, url, json_get_boolean(settings, "encrypted"), error);
		natsConnection_Destroy(line.connection);
		return -1;
	}
	pthread_rwlock_wrlock(&lock);
	current = line;
	pthread_rwlock_unlock(&lock);
	if (natsConnection_GetMaxPayload(line.connection) >= (int64_t)(2 * PACKET_MAX))
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "the server at %s takes only messages of under 256 KiB", url);
	return error_hint(error, "raise max_payload in its settings");
}

bool server_is_connected(void)
{
	_cleanup_line_ Line line = line_take();

	return line.connection && !natsConnection_IsClosed(line.connection);
}

void server_disconnect(void)
{
	/* This ends the waits of those who hold the line. */
	if (current.connection)
		natsConnection_Close(current.connection);
	pthread_rwlock_wrlock(&lock);
	Line line = TAKE_STRUCT(current);
	pthread_rwlock_unlock(&lock);
	while (subscription_count > 0)
		natsSubscription_Destroy(subscriptions[--subscription_count]);
	jsCtx_Destroy(line.jetstream);
	natsConnection_Destroy(line.connection);
}

int server_failure(const Line *line, natsStatus status, jsErrCode code, Error *error)
{
	const char *refusal = line->connection ? last_refusal(line->connection) : "";

	if (*refusal && !strstr(refusal, ROLE_SUBJECT)) {
		error_set(error, ERROR_FORBIDDEN, "the server does not give this node's credentials what it needs: %s",
			  refusal);
		return error_hint(error, "name in [fleet] must be the node that the credentials were made for");
	}
	if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr || code == JSNotEnabledForAccountErr) {
		error_set(error, ERROR_UNAVAILABLE, "the server has no JetStream, or that is not ready");
		return error_hint(error, "start it as 'nats-server -js'");
	}
	if (!line->connection || status == NATS_TIMEOUT || status == NATS_CONNECTION_CLOSED)
		error_set(error, ERROR_UNAVAILABLE, "the fleet's server does not answer");
	else
		error_set(error, ERROR_UNAVAILABLE, "the fleet's server has failed a request: %s", last_words(status));
	return error_hint(error, "see that nats-server runs, can be reached, and has room on its disk");
}

static void on_complete(_unused_ void *context)
{
	delivering--;
}

int server_subscribe(const char *subject, natsMsgHandler handler, Error *error)
{
	_cleanup_line_ Line line = line_take();
	natsStatus status =
		natsConnection_Subscribe(&subscriptions[subscription_count], line.connection, subject, handler, NULL);

	if (status != NATS_OK)
		return server_failure(&line, status, 0, error);
	delivering++;
	if (natsSubscription_SetOnCompleteCB(subscriptions[subscription_count++], on_complete, NULL) != NATS_OK)
		delivering--;
	return 0;
}

void server_close_library(void)
{
	/* The library frees messages on a thread of its own, which it ends without waiting for the handlers. */
	for (int64_t end_ms = monotonic_ms() + LIBRARY_PATIENCE_MS; delivering > 0 && monotonic_ms() < end_ms;)
		poll(NULL, 0, 1);
	nats_CloseAndWait(LIBRARY_PATIENCE_MS);
}

#ifdef __SANITIZE_ADDRESS__
/*
 * nats.c can lose a message as its connection breaks; each that it hands us has a cleanup attribute. Its threads leave
 * OpenSSL's state at our exit.
 */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:natsBuf_Create\nleak:natsMsg_create\nleak:CRYPTO_zalloc\n";
}
#endif

int server_confirm(Error *error)
{
	_cleanup_line_ Line line = line_take();
	natsStatus status = natsConnection_FlushTimeout(line.connection, REQUEST_PATIENCE_MS);
	const char *refusal = last_refusal(line.connection);

	if (status != NATS_OK || (*refusal && !strstr(refusal, ROLE_SUBJECT)))
		return server_failure(&line, status, 0, error);
	return 0;
}

void server_publish(const char *subject, const char *reply, const void *data, size_t size)
{
	_cleanup_line_ Line line = line_take();

	if (line.connection && reply)
		natsConnection_PublishRequest(line.connection, subject, reply, data, (int)size);
	else if (line.connection)
		natsConnection_Publish(line.connection, subject, data, (int)size);
}
