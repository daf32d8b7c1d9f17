/* The operations as they are declared, in the order of help and of the reference. */
#include "src/catalog/declare.h"

const Operation *catalog_at(size_t index)
{
	static const Operation *const tables[] = {
		core_operations,     commands_operations, system_operations,	 conflicts_operations,
		exec_operations,     files_operations,	  journal_operations,	 usage_operations,
		manage_operations,   network_operations,  ports_operations,	 limits_operations,
		image_operations,    agent_operations,	  provenance_operations, fork_operations,
		export_operations,   mission_operations,  directory_operations,	 project_operations,
		control_operations,  secret_operations,	  model_operations,	 library_operations,
		git_operations,	     serve_operations,	  token_operations,	 webhook_operations,
		transfer_operations, share_operations,	  node_operations,	 place_operations,
		mirror_operations,   driver_operations,	  box_operations,	 hosts_operations
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const Operation *operation = tables[i]; operation->name; operation++)
			if (index-- == 0)
				return operation;
	return NULL;
}
