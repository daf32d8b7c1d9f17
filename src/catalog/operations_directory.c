/* A mission's directory: entering it, and making a machine of it. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation directory_operations[] = {
	{
		OPERATION_MISSION_SHELL, "mission.shell", GROUP_MISSIONS, .mutates = true, .streams = true,
		.summary = "Open a shell where a mission's agent works",
		.help = "It runs in the mission's session. If that is closed, it runs in a throwaway one on head, with the "
			"mission's terms and home: what it changes in the home stays, and the rest is dropped.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .help = "Set a variable, or pass one of yours in." },
			{ "argv", VALUE_STRING, .list = true, .form = FORM_WORD, .placeholder = "CMD",
			  .help = "A program and its arguments, after '--'; a shell by default." },
			STREAM_ARGUMENTS),
		.result = run_fields,
	},
	{
		OPERATION_MISSION_EXPORT, "mission.export", GROUP_MISSIONS, .mutates = true,
		.summary = "Write a mission on an image as a tree for systemd-nspawn",
		.help = "The tree has the image, what the session has changed in it, the project at its path, and the agent's "
			"home. Its settings go beside it, in DEST.nspawn. If the session is closed, the tree has the plain "
			"image and head.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "dest", VALUE_PATH, .required = true, .form = FORM_WORD, .placeholder = "DEST",
			  .help = "The directory to make." }),
		.result = FIELDS(
			{ "dest", VALUE_STRING, .help = "The tree's absolute path." },
			{ "nspawn_file", VALUE_STRING, .help = "That of its settings." },
			{ "session", VALUE_STRING, .optional = true, .help = "The session that it was read from, if that is open." },
			MUTATED),
	},
	END,
};
