/*
 * A delivery. Its trailer must mean what its plain spelling means, whatever is wrapped around it, and nothing once more
 * words follow it.
 */
#include <inttypes.h>

#include "src/mission/control/trailer.h"
#include "tests/fuzz/fuzz.h"

static bool is_plain(const char *text)
{
	for (const char *at = text; at && *at; at++)
		if ((unsigned char)*at < ' ')
			return false;
	return !text || strlen(text) <= TRAILER_TEXT_MAX;
}

static void check_means_the_same(const char *text, const Trailer *trailer)
{
	_cleanup_(trailer_clear) Trailer again = { 0 };
	Error error;

	REQUIRE(trailer_parse(text, &again, &error) == 1);
	REQUIRE(text_equal(again.slug, trailer->slug) && text_equal(again.mode, trailer->mode));
	REQUIRE(text_equal(again.cause, trailer->cause) && text_equal(again.next_action, trailer->next_action));
	REQUIRE(again.wait_ms == trailer->wait_ms);
}

static void check_spelling(const Trailer *trailer)
{
	_cleanup_free_ char *inner =
		xasprintf("%s | wait=%" PRId64 "ms | mode=%s%s%s%s%s", trailer->slug, trailer->wait_ms, trailer->mode,
			  trailer->cause ? ":" : "", trailer->cause ?: "", trailer->next_action ? " | next=" : "",
			  trailer->next_action ?: "");
	_cleanup_free_ char *plain = xasprintf("[CTRL: %s]", inner);

	/* Brackets may pair up across fields, which then cannot be put in another order. */
	if (!strpbrk(inner, "[]"))
		check_means_the_same(plain, trailer);
}

void fuzz_trailer(Buffer *input)
{
	_cleanup_(trailer_clear) Trailer trailer = { 0 };
	_cleanup_(trailer_clear) Trailer none = { 0 };
	_cleanup_free_ char *followed = xasprintf("%s\nand so on", buffer_text(input));
	_cleanup_free_ char *fenced = xasprintf("Done.\r\n```\r\n%s\r\n```\r\n\r\n", buffer_text(input));
	Error error;

	REQUIRE(trailer_parse(followed, &none, &error) == 0);
	if (trailer_parse(buffer_text(input), &trailer, &error) <= 0) {
		REQUIRE(!trailer.slug && !trailer.mode && !trailer.cause && !trailer.next_action && !trailer.wait_ms);
		return;
	}
	REQUIRE(*trailer.slug && is_plain(trailer.slug) && is_plain(trailer.cause) && is_plain(trailer.next_action));
	REQUIRE(trailer.wait_ms >= 0 && trailer.wait_ms <= TRAILER_WAIT_MAX_MS);
	check_means_the_same(fenced, &trailer);
	check_spelling(&trailer);
}
