/* `ephrun cp`: which side is the session, and the result. */
#include <string.h>

#include "src/cli/copy.h"
#include "src/cli/report.h"

/* The PATH of NAME:PATH, or NULL for a path of the host. As with scp, "./a:b" is one of those. */
static const char *session_path(const char *word)
{
	size_t length = strcspn(word, ":/");

	if (length == 0 || word[length] != ':')
		return NULL;
	return word[length + 1] ? word + length + 1 : ".";
}

static int copy_between(Copy *copy, const char *source, const char *destination, Error *error)
{
	const char *from = session_path(source);
	const char *to = session_path(destination);
	const char *word = from ? source : destination;

	if (!from == !to || !*source || !*destination) {
		error_set(error, ERROR_USAGE, "one side of cp must be NAME:PATH, and the other a path of the host");
		return error_hint(error, "write ./a:b for a file of the host with a colon in its name");
	}
	copy->session = xstrndup(word, strcspn(word, ":"));
	if (catalog_check_name(copy->session, error) < 0)
		return -1;
	return from ? copy_out(copy, from, destination, error) : copy_in(copy, source, to, error);
}

static int perform_cp(Cli *cli)
{
	const Json *params = cli->invocation.params;
	_cleanup_(copy_clear) Copy copy = { .cli = cli };
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	Error error;

	if (copy_between(&copy, json_get_string(params, "source"), json_get_string(params, "destination"), &error) < 0)
		return cli_print_error(cli, &error);
	json_set_integer(result, "files", copy.files);
	json_set_integer(result, "bytes", copy.bytes);
	json_set(result, "warnings", json_new_strings(&copy.warnings));
	return cli_print_result(cli, result);
}

/* As cp, it is silent when all went well. */
static void tell_nothing(_unused_ Report *report, _unused_ const Json *result)
{
}

const Reporter files_reporters[] = {
	{ OPERATION_CP, .tell = tell_nothing, .perform = perform_cp },
	{ 0 },
};
