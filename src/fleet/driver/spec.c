#include "src/fleet/driver/spec.h"

#include "src/base/clock.h"

#define DEFAULT_CPU_MILLIS 1000
#define DEFAULT_MEMORY GIB
#define DEFAULT_DISK (10 * GIB)
#define DEFAULT_PIDS 4096
/* For the guest's own needs, and its file system's. */
#define DISK_MARGIN (256 * MIB)
/* The protocol's bounds. ephrun itself ends a guest, so a driver need not. */
#define TTL_SECONDS (7 * DAY_MS / SECOND_MS)

static int64_t in_mib(uint64_t bytes)
{
	return (int64_t)MIN((bytes + MIB - 1) / MIB, UINT32_MAX);
}

static void add_resources(const Terms *terms, uint64_t files_bytes, Json *resources)
{
	const uint64_t room = terms->disk_bytes ? (uint64_t)terms->disk_bytes + DISK_MARGIN : DEFAULT_DISK;

	json_set_integer(resources, "cpu_millis", terms->cpu_millis ?: DEFAULT_CPU_MILLIS);
	json_set_integer(resources, "memory_mib", in_mib((uint64_t)terms->memory_bytes ?: DEFAULT_MEMORY));
	json_set_integer(resources, "disk_mib", in_mib(room + files_bytes + files_bytes / 8));
	json_set_integer(resources, "pids", terms->pids ?: DEFAULT_PIDS);
}

Json *spec_for(const Session *session, uint64_t files_bytes)
{
	const Terms *terms = &session->terms;
	Json *payload = json_new(JSON_OBJECT);
	Json *spec = json_set(payload, "spec", json_new(JSON_OBJECT));

	json_set_string(payload, "isolation", "microvm");
	json_set_string(spec, "tenant", session->sandbox->tenant ?: "default");
	json_set_string(spec, "image", "default");
	json_set(spec, "command", json_new(JSON_ARRAY));
	json_set(spec, "env", json_new(JSON_OBJECT));
	add_resources(terms, files_bytes, json_set(spec, "resources", json_new(JSON_OBJECT)));
	/* Whatever it may reach, it reaches through the session at home. */
	json_set_string(spec, "network", "deny");
	json_set_string(spec, "isolation", "microvm");
	json_set_string(spec, "sensitivity", terms->sensitivity ?: "internal");
	Json *signals = json_set(spec, "signals", json_new(JSON_OBJECT));
	json_set_boolean(signals, "untrusted_repository", terms->untrusted_repo);
	json_set_boolean(signals, "executes_generated_code", terms->generated_code);
	json_set_boolean(signals, "needs_secrets", terms->needs_secrets);
	json_set_boolean(signals, "host_mounts", false);
	json_set_boolean(signals, "privileged", false);
	json_set_integer(spec, "ttl_seconds", TTL_SECONDS);
	Json *labels = json_set(spec, "labels", json_new(JSON_OBJECT));
	json_set_string(labels, "ephrun.sandbox", session->sandbox->id);
	json_set_string(labels, "ephrun.session", session->name);
	json_set(spec, "exposures", json_new(JSON_ARRAY));
	json_set_string(spec, "agent", NULL);
	return payload;
}

void spec_add_image(Json *payload, const Image *image, uid_t user, gid_t group)
{
	Json *root = json_set(payload, "root", json_new(JSON_OBJECT));

	json_set_string(json_get(payload, "spec"), "image", image->names.count > 0 ? image->names.items[0] : image->id);
	json_set_string(root, "id", image->id);
	json_set_string(root, "host_path", image->root);
	json_set_integer(root, "uid", user);
	json_set_integer(root, "gid", group);
}

uint64_t spec_capacity(const Json *payload)
{
	const Json *resources = json_get(json_get(payload, "spec"), "resources");

	return (uint64_t)(json_get_integer(resources, "disk_mib") + json_get_integer(resources, "memory_mib")) * MIB;
}
