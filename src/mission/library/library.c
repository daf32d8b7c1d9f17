#include "src/mission/library/library.h"

const Route library_routes[OPERATION_COUNT] = { 0 };

int library_choose(_unused_ Request *request, _unused_ Json *order, _unused_ Error *error)
{
	return 0;
}
int library_furnish(_unused_ Request *request, _unused_ const Turn *turn, _unused_ StringList *argv,
		    _unused_ StringList *granted, _unused_ Error *error)
{
	return 0;
}
