#include "src/mission/broker/forge.h"

int forge_add_to_order(_unused_ Supervisor *supervisor, _unused_ const Settings *settings,
		       _unused_ const StringList *repositories, _unused_ const StringList *secrets,
		       _unused_ Json *order, _unused_ Error *error)
{
	return 0;
}

void forge_add_variables(_unused_ const Json *forge, _unused_ const Pass *pass, _unused_ StringList *variables)
{
}

char *forge_brief(_unused_ const Json *forge, _unused_ const Pass *pass)
{
	return NULL;
}
