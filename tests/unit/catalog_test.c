/* That the catalog's tables agree with themselves, and what catalog_check() lets through. */
#include "src/base/text.h"
#include "src/catalog/catalog.h"
#include "tests/unit/unit.h"

static bool has_argument(const Operation *operation, const char *name)
{
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (text_equal(argument->name, name))
			return true;
	return false;
}

static void check_fields(const Field *fields)
{
	for (const Field *field = fields; field->name; field++) {
		ck_assert_msg(field->help && text_ends_with(field->help, "."), "%s needs help", field->name);
		for (const Field *earlier = fields; earlier < field; earlier++)
			ck_assert_str_ne(earlier->name, field->name);
		if (field->fields)
			check_fields(field->fields);
	}
}

static void check_argument(const Operation *operation, size_t index)
{
	const Argument *argument = catalog_argument(operation, index);

	ck_assert_msg(argument->help && text_ends_with(argument->help, "."), "%s needs help", argument->name);
	/* The command line has no way to write an object. */
	ck_assert_msg(operation->no_command || argument->type == VALUE_OBJECT ||
			      (argument->flag != NULL) == (argument->form == FORM_FLAG),
		      "%s of %s: a flag needs a name, and nothing else has one", argument->name, operation->name);
	ck_assert(!argument->needs || has_argument(operation, argument->needs));
	ck_assert(!argument->excludes || has_argument(operation, argument->excludes));
	for (size_t i = 0; i < index; i++) {
		const Argument *earlier = catalog_argument(operation, i);

		ck_assert_str_ne(earlier->name, argument->name);
		ck_assert(!argument->flag || !text_equal(earlier->flag, argument->flag));
		ck_assert(!argument->letter || earlier->letter != argument->letter);
	}
}

START_TEST(every_operation_is_declared_in_full)
{
	for (size_t at = 0; catalog_at(at); at++) {
		const Operation *operation = catalog_at(at);

		ck_assert_int_eq(operation->id, catalog_find(operation->name)->id);
		ck_assert_ptr_eq(catalog_find(operation->name), operation);
		ck_assert(operation->summary && operation->help && operation->result);
		ck_assert_int_eq(has_argument(operation, "idempotency_key"), operation->mutates);
		/* A webhook's is its filter. */
		ck_assert_int_eq(has_argument(operation, "sandbox_id"),
				 !operation->global || operation->id == OPERATION_WEBHOOK_ADD);
		for (size_t i = 0; catalog_argument(operation, i); i++)
			check_argument(operation, i);
		check_fields(operation->result);
	}
	check_fields(catalog_failure_fields);
	ck_assert_ptr_null(catalog_find("sandbox"));
	ck_assert_ptr_null(catalog_find(NULL));
}
END_TEST

static const struct {
	const char *method;
	const char *params;
	const char *complaint; /* NULL if they are right */
} calls[] = {
	{ "ls", "{}", NULL },
	{ "run", "{\"argv\":[\"true\"],\"session\":null,\"umask\":511,\"timeout_ms\":0}", NULL },
	{ "run", "{\"argv\":[\"true\"],\"remove\":true,\"publish\":false}", NULL },
	{ "apply", "{\"take\":\"head\",\"paths\":[\"a\"]}", NULL },
	{ "ls", "[]", "must be an object" },
	{ "ls", "{\"closd\":true}", "no argument 'closd'" },
	{ "ls", "{\"closed\":1}", "true or false" },
	{ "ls", "{\"idempotency_key\":\"k\"}", "no argument" },
	{ "doctor", "{\"directory\":\"/\"}", "no argument" },
	{ "run", "{}", "needs 'argv'" },
	{ "run", "{\"argv\":[]}", "needs 'argv'" },
	{ "run", "{\"argv\":null}", "needs 'argv'" },
	{ "run", "{\"argv\":\"true\"}", "must be a list" },
	{ "run", "{\"argv\":[null]}", "must be a string" },
	{ "run", "{\"argv\":[\"a\\u0000b\"]}", "no NUL" },
	{ "run", "{\"argv\":[\"true\"],\"umask\":512}", "0 to 511" },
	{ "run", "{\"argv\":[\"true\"],\"timeout_ms\":-1}", "whole number" },
	{ "run", "{\"argv\":[\"true\"],\"timeout_ms\":1.5}", "whole number" },
	{ "run", "{\"argv\":[\"true\"],\"timeout_ms\":9223372036854775807}", "whole number" },
	{ "run", "{\"argv\":[\"true\"],\"remove\":true,\"publish\":true}", "cannot be used together" },
	{ "apply", "{\"take\":\"mine\",\"paths\":[\"a\"]}", "head, checkout" },
	{ "apply", "{\"take\":\"head\"}", "needs 'paths'" },
	{ "apply", "{\"paths\":[\"a\"]}", "needs 'take'" },
	{ "restore", "{\"session\":\"../b\"}", "not a valid session name" },
	{ "publish", "{\"session\":\"a\",\"session\":\"../b\"}", "not a valid session name" },
};

START_TEST(arguments_are_checked)
{
	Error error;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		_cleanup_json_ Json *params = json_parse(calls[i].params, strlen(calls[i].params), &error);

		ck_assert_ptr_nonnull(params);
		int result = catalog_check(catalog_find(calls[i].method), params, &error);
		if (!calls[i].complaint)
			ck_assert_msg(result == 0, "%s: %s", calls[i].params, error.message);
		else
			ck_assert_msg(result < 0 && error.code == ERROR_USAGE &&
					      strstr(error.message, calls[i].complaint),
				      "%s: wanted '%s'", calls[i].params, calls[i].complaint);
	}
	assert_ok(catalog_check(catalog_find("ls"), NULL, &error), error);
	ck_assert_int_eq(catalog_check(catalog_find("publish"), NULL, &error), -1);
}
END_TEST

START_TEST(a_session_name_is_safe_in_a_path_and_on_a_screen)
{
	static const char *const bad[] = { "",	 ".",	"..",  "a..b", "a/b",	  "-a",
					   ".a", "a b", "a:1", "a\n",  "\033[2J", "\xc3\xa9" };
	_cleanup_free_ char *too_long = xasprintf("%0*d", SESSION_NAME_MAX + 1, 0);
	Error error;

	assert_ok(catalog_check_name("Fix-login_2.1", &error), error);
	assert_ok(catalog_check_name(too_long + 1, &error), error);
	ck_assert_int_eq(catalog_check_name(too_long, &error), -1);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ck_assert_msg(catalog_check_name(bad[i], &error) < 0, "sample %zu", i);
		ck_assert_ptr_null(strpbrk(error.message, "\n\033"));
	}
}
END_TEST

UNIT_MAIN("catalog", every_operation_is_declared_in_full, arguments_are_checked,
	  a_session_name_is_safe_in_a_path_and_on_a_screen)
