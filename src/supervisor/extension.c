#include "src/supervisor/extension.h"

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

const Extension *const extensions[] = { &mission_extension, HTTP_EXTENSIONS NULL };
