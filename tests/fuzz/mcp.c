/*
 * An MCP server on real standard streams, with no supervisor to reach. It must end with its input, say nothing but
 * JSON-RPC, one message a line, and give no more answers than it was sent lines.
 */
#include "mcp/stdio.h"

#include <sys/mman.h>

#include "tests/fuzz/fuzz.h"

static void serve(const char *sets, const Buffer *input, Buffer *output)
{
	static char nowhere[] = "/dev/null/socket";
	const Instance instance = { .inside = true, .state_directory = nowhere, .socket_path = nowhere };
	_cleanup_json_ Json *implied = json_new(JSON_OBJECT);
	_cleanup_close_ int in = open(fuzz_file(input), O_RDONLY | O_CLOEXEC);
	_cleanup_close_ int out = memfd_create("out", MFD_CLOEXEC);
	_cleanup_close_ int real_in = dup(STDIN_FILENO);
	_cleanup_close_ int real_out = dup(STDOUT_FILENO);
	Error error;

	json_set_string(implied, "directory", "/project");
	REQUIRE(dup2(in, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0);
	int result = mcp_serve_stdio(&(McpOptions){ &instance, sets, implied }, &error);
	REQUIRE(dup2(real_in, STDIN_FILENO) >= 0 && dup2(real_out, STDOUT_FILENO) >= 0);
	REQUIRE(result == 0 && lseek(out, 0, SEEK_SET) == 0 && read_all(out, GIB, output) == 0);
}

static void try_sets(const char *sets, const Buffer *input)
{
	_cleanup_(strlist_clear) StringList answers = { 0 };
	_cleanup_(buffer_clear) Buffer output = { 0 };
	size_t lines = 1;
	Error error;

	for (size_t i = 0; i < input->size; i++)
		lines += input->data[i] == '\n';
	serve(sets, input, &output);
	fuzz_lines(&output, &answers);
	REQUIRE(strlen(buffer_text(&output)) == output.size);
	REQUIRE(answers.count - 1 <= lines && !*answers.items[answers.count - 1]);
	for (size_t i = 0; i + 1 < answers.count; i++) {
		_cleanup_json_ Json *answer = json_parse(answers.items[i], strlen(answers.items[i]), &error);

		REQUIRE(text_equal(json_get_string(answer, "jsonrpc"), "2.0") && json_get(answer, "id"));
		REQUIRE(!json_get(answer, "result") != !json_get(answer, "error"));
	}
}

void fuzz_mcp(Buffer *input)
{
	try_sets("runtime,management,observability", input);
	try_sets("sandbox", input);
}
