/* Command lines, and the calls or the complaints that they come to. */
#include "src/base/text.h"
#include "src/cli/help.h"
#include "src/cli/invocation.h"
#include "src/cli/spelling.h"
#include "tests/unit/unit.h"

typedef struct Parsed {
	StringList words;
	Invocation invocation;
	Error error;
	int status;
} Parsed;

static void parsed_clear(Parsed *parsed)
{
	invocation_clear(&parsed->invocation);
	strlist_clear(&parsed->words);
}

static Parsed parse(const char *line)
{
	Parsed parsed = { 0 };

	for (; *line; line += strspn(line, " ")) {
		size_t length = strcspn(line, " ");

		strlist_take(&parsed.words, xstrndup(line, length));
		line += length;
	}
	parsed.status = invocation_parse(&parsed.invocation, parsed.words.items, &parsed.error);
	return parsed;
}

START_TEST(lines_become_calls)
{
	/* Single quotes stand for JSON's double ones. */
	static const char *const cases[][2] = {
		{ "ls", "ls {}" },
		{ "run -s a -- sh -c x", "run {'session':'a','argv':['sh','-c','x']}" },
		{ "run --rm ls --json -- x", "run {'remove':true,'argv':['ls','--json','--','x']}" },
		{ "run -dsa --timeout=1.5s x", "run {'detach':true,'session':'a','timeout_ms':1500,'argv':['x']}" },
		{ "run -e A --env B=c=d --env=E=f -- --x", "run {'env':['A','B=c=d','E=f'],'argv':['--x']}" },
		{ "diff -- a", "diff {'paths':['a']}" },
		{ "diff a b -- -c", "diff {'session':'a','paths':['b','-c']}" },
		{ "restore -- a", "restore {'session':'a'}" },
		{ "status -- a", "status {'paths':['a']}" },
		{ "update a --take head x y", "update {'session':'a','take':'head','paths':['x','y']}" },
		{ "update --take=session -- a x", "update {'take':'session','session':'a','paths':['x']}" },
		{ "apply --take checkout x", "apply {'take':'checkout','paths':['x']}" },
		{ "publish a --json -m -x --keep", "publish {'session':'a','message':'-x','keep':true}" },
		{ "discard a -- b", "discard {'sessions':['a','b']}" },
		{ "--sandbox s history -n5 -n 7", "history {'sandbox_id':'s','limit':7}" },
		{ "sandbox --json rm x -f", "sandbox.rm {'id':'x','force':true}" },
		{ "logs help", "logs {'command':'help'}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(parsed_clear) Parsed parsed = parse(cases[i][0]);
		_cleanup_(buffer_clear) Buffer call = { 0 };

		ck_assert_msg(parsed.status == 0, "%s: %s", cases[i][0], parsed.error.message);
		buffer_printf(&call, "%s ", parsed.invocation.operation->name);
		json_write(&call, parsed.invocation.params);
		for (char *quote = call.data; (quote = strchr(quote, '"'));)
			*quote = '\'';
		ck_assert_str_eq(call.data, cases[i][1]);
	}
}
END_TEST

START_TEST(mistakes_are_named_as_typed)
{
	static const char *const cases[][3] = {
		{ "publsh a", "'publsh' is not a command", "did you mean 'publish'?" },
		{ "bogus", "'bogus' is not a command", "see 'ephrun --help'" },
		{ "sandbox sl", "'sandbox sl' is not a command", "did you mean 'sandbox ls'?" },
		{ "sandbox", "sandbox needs a second word", "see 'ephrun sandbox --help'" },
		{ "sandbox rm", "sandbox rm needs ID", "see 'ephrun sandbox rm --help'" },
		{ "--json", "no command was given", "see 'ephrun --help'" },
		{ "publish a --kepe", "publish has no flag '--kepe'", "did you mean '--keep'?" },
		{ "publish a -keep", "publish has no flag '-keep'", "did you mean '--keep'?" },
		{ "publish -x", "publish has no flag '-x'", NULL },
		{ "restore a b", "'b' is one argument too many for restore", NULL },
		{ "publish a --keep=no", "--keep takes no value", NULL },
		{ "publish ../x", "'../x' is not a valid session name", NULL },
		{ "run -s -x true", "'-x' is not a valid session name", NULL },
		{ "diff src/a.c", "'src/a.c' is not a valid session name", "if it is a path, put '--' before it" },
		{ "run -s -- true", "-s needs a value: NAME", NULL },
		{ "run --rm", "run needs CMD", NULL },
		{ "run --rm --publish true", "--rm and --publish cannot be used together", NULL },
		{ "run --timeout soon true", "--timeout takes a time such as 90s, 5m or 2h, not 'soon'", NULL },
		{ "run --terminal true", "run has no flag '--terminal'", NULL },
		{ "apply --take head", "--take needs PATH", NULL },
		{ "apply --take paths x", "--take must be one of head, checkout, not 'paths'", NULL },
		{ "history -n many", "--limit takes a whole number, not 'many'", NULL },
		{ "doctor --sandbox x", "doctor has no flag '--sandbox'", NULL },
		{ "ls --color=red", "--color must be one of always, never, auto, not 'red'", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(parsed_clear) Parsed parsed = parse(cases[i][0]);

		ck_assert_msg(parsed.status < 0 && parsed.error.code == ERROR_USAGE, "%s was accepted", cases[i][0]);
		ck_assert_str_eq(parsed.error.message, cases[i][1]);
		ck_assert_str_ne(parsed.error.hint, "");
		if (cases[i][2])
			ck_assert_str_eq(parsed.error.hint, cases[i][2]);
	}
}
END_TEST

START_TEST(global_flags_go_anywhere)
{
	_cleanup_(parsed_clear) Parsed parsed = parse("-C a --no-pager diff --color -Cb$ --json --sandbox s");
	_cleanup_free_ char *program = invocation_program(&parsed.invocation);

	assert_ok(parsed.status, parsed.error);
	ck_assert(parsed.invocation.json && parsed.invocation.no_pager);
	ck_assert_int_eq(parsed.invocation.color, COLOR_ALWAYS);
	ck_assert_str_eq(program, "ephrun -C a -C 'b$' --sandbox s");
}
END_TEST

START_TEST(json_counts_after_a_mistake_but_not_within_a_command)
{
	_cleanup_(parsed_clear) Parsed after = parse("nonsense --bad --json");
	_cleanup_(parsed_clear) Parsed within = parse("run --bad tool --json");

	ck_assert(after.status < 0 && after.invocation.json);
	ck_assert_str_eq(after.error.message, "'nonsense' is not a command");
	ck_assert(within.status < 0 && !within.invocation.json);
}
END_TEST

START_TEST(every_command_has_help_with_all_its_flags)
{
	for (size_t i = 0; command_at(i); i++) {
		const Operation *operation = command_at(i);
		_cleanup_free_ char *line = xasprintf(i % 2 ? "help %s" : "%s --help", spell_command(operation).text);
		_cleanup_(parsed_clear) Parsed parsed = parse(line);
		_cleanup_(buffer_clear) Buffer help = { 0 };
		const Argument *argument;

		assert_ok(parsed.status, parsed.error);
		ck_assert(parsed.invocation.action == ACTION_HELP && parsed.invocation.operation == operation);
		help_command(&help, operation);
		for (size_t j = 0; (argument = catalog_argument(operation, j)); j++)
			if (argument->form != FORM_IMPLIED && argument->type != VALUE_OBJECT)
				ck_assert_ptr_nonnull(strstr(help.data, spell_in_full(argument).text));
	}
}
END_TEST

UNIT_MAIN("invocation", lines_become_calls, mistakes_are_named_as_typed, global_flags_go_anywhere,
	  json_counts_after_a_mistake_but_not_within_a_command, every_command_has_help_with_all_its_flags)
