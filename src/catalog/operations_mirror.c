/* A session's files on a worker. */
#include "src/catalog/declare.h"

/* clang-format off */

static const Field recovered_fields[] = {
	{ "sandbox_id", VALUE_STRING, .help = "Its sandbox on this node." },
	{ "path", VALUE_STRING, .help = "Where its project is." },
	{ "session", VALUE_STRING, .help = "The session's name." },
	{ "state", VALUE_STRING,
	  .help = "home: it is here, whole. last_known: it is here with the files that last came home. held: it is that "
		  "node's own, and runs here." },
	{ "stray", VALUE_STRING, .optional = true,
	  .help = "With last_known: the closed session that gets its later files if the node comes back." },
	END,
};

const Operation mirror_operations[] = {
	{
		OPERATION_NODE_RECOVER, "node.recover", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Bring sessions home from a node, or find those of an owner that is gone",
		.help = "Ends the processes of your sessions on that node, and makes them sessions of this machine, with all "
			"their files. On a worker, given an owner's name, it lists that owner's sessions, which 'diff' and "
			"'export' can save without it.",
		.arguments = ARGUMENTS(
			{ "node", VALUE_NAME, .required = true, .form = FORM_WORD, .placeholder = "NODE", .help = "The node." },
			{ "session", VALUE_NAME, .form = FORM_WORD, .placeholder = "NAME", .help = "Only the session of this name." },
			{ "force", VALUE_BOOLEAN, .flag = "force", .letter = 'f',
			  .help = "If the node cannot be reached, go on with the files that last came home." }),
		.result = FIELDS({ "node", VALUE_STRING, .help = "The node." },
				 OBJECTS("sessions", recovered_fields, "What became of each."), MUTATED),
	},
	END,
};
