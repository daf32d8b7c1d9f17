/* A .nspawn file. One that is not trusted must grant nothing, and what is stored of one must read back the same. */
#include "runtime/nspawn.h"

#include "tests/fuzz/fuzz.h"

static void check_untrusted(const Nspawn *settings)
{
	REQUIRE(settings->binds.count + settings->read_only_binds.count + settings->ports.count == 0);
	REQUIRE(settings->temporary.count + settings->inaccessible.count == 0);
	REQUIRE(settings->private_network != ANSWER_NO && settings->virtual_ethernet != ANSWER_YES);
}

static void check_stored(const Nspawn *settings)
{
	_cleanup_(nspawn_clear) Nspawn again = { 0 };
	_cleanup_(buffer_clear) Buffer stored = { 0 };
	_cleanup_free_ char *text = nspawn_format(settings);
	Error error;

	buffer_append_text(&stored, text);
	REQUIRE(nspawn_read("stored", &stored, true, &again, &error) == 0);
	REQUIRE(again.binds.count + again.read_only_binds.count + again.unsupported.count == 0);
	REQUIRE(strlist_equal(&again.parameters, &settings->parameters));
	REQUIRE(strlist_equal(&again.environment, &settings->environment));
	REQUIRE(strlist_equal(&again.ports, &settings->ports));
	REQUIRE(strlist_equal(&again.inaccessible, &settings->inaccessible));
	REQUIRE(strlist_equal(&again.temporary, &settings->temporary));
	_cleanup_free_ char *text_again = nspawn_format(&again);
	REQUIRE(text_equal(text_again, text));
}

void fuzz_nspawn(Buffer *input)
{
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };
	bool trusted = fuzz_choice(input) & 1;
	Error error;

	if (nspawn_read("fuzz.nspawn", input, trusted, &settings, &error) < 0) {
		REQUIRE(error.code == ERROR_SETTINGS && strstr(error.message, "fuzz.nspawn"));
		return;
	}
	if (!trusted)
		check_untrusted(&settings);
	check_stored(&settings);
}
