#include "src/catalog/access.h"

#include "src/base/text.h"

const char *access_group_name(OperationGroup group)
{
	static const char *const names[] = { ACCESS_GROUPS };

	return names[group];
}

static bool lists(const Json *access, const char *name)
{
	JSON_FOREACH(group, json_get(access, "groups"))
		if (group->type == JSON_STRING && text_equal(group->string, name))
			return true;
	return false;
}

bool access_is_admin(const Json *access)
{
	return !access || (lists(access, ACCESS_ADMIN) && !access_tenant(access));
}

bool access_has_group(const Json *access, OperationGroup group)
{
	return access_is_admin(access) || lists(access, access_group_name(group));
}

const char *access_tenant(const Json *access)
{
	return json_get_string(access, "tenant");
}

bool access_reaches_tenant(const Json *access, const char *tenant)
{
	return !access_tenant(access) || text_equal(access_tenant(access), tenant);
}

const char *access_token(const Json *access)
{
	return json_get_string(access, "token");
}
