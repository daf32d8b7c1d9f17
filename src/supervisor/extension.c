#include "src/supervisor/extension.h"

#include "src/base/text.h"

#if WITH_MISSIONS
extern const Extension mission_extension;
#else
static int refuse_terms(_unused_ Request *request, Terms *terms, Error *error)
{
	if (terms->secrets.count == 0 && terms->repositories.count == 0 && !terms->ssh_agent)
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without secrets");
	return error_hint(error, "configure it without --disable-missions");
}

static const Facility refusal = { .resolve = refuse_terms };
static const Extension mission_extension = { .facilities = (const Facility *const[]){ &refusal, NULL } };
#endif

#if WITH_HTTP
extern const Extension serve_extension, access_extension, webhook_extension, transfer_extension, share_extension;
#define HTTP_EXTENSIONS &serve_extension, &access_extension, &webhook_extension, &transfer_extension, &share_extension,
#else
#define HTTP_EXTENSIONS
#endif

#if WITH_FLEET
extern const Extension place_extension, driver_extension, link_extension, mirror_extension, remote_extension,
	box_extension;
#define FLEET_EXTENSIONS \
	&place_extension, &driver_extension, &link_extension, &mirror_extension, &remote_extension, &box_extension,
#else
static int refuse_site(Request *request, Terms *terms, _unused_ bool may_move, Error *error)
{
	/* Passed over, these would leave a session with less isolation or more room than the settings say. */
	ARRAY_FOREACH(line, &request->settings->extension_lines) {
		if (!text_equal(line->section, "policy") && !text_equal(line->section, "tenant"))
			continue;
		error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without the [%s] that your settings have",
			  line->section);
		return error_hint(error, "take that section out, or configure it without --disable-fleet");
	}
	if (terms->isolation != ISOLATION_MICROVM && !terms->node && !terms->sensitivity && !terms->untrusted_repo &&
	    !terms->generated_code && terms->required_labels.count == 0 && terms->anti_affinity_keys.count == 0)
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without risk policy, drivers and the fleet");
	return error_hint(error, "configure it without --disable-fleet");
}

#define FLEET_EXTENSIONS &(const Extension){ .site = refuse_site },
#endif

const Extension *const extensions[] = { &mission_extension, HTTP_EXTENSIONS FLEET_EXTENSIONS NULL };
