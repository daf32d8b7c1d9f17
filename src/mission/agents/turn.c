/* Makes one turn's files, variables and command line from the lines of a profile. */
#include "src/base/path.h"
#include "src/mission/agents/agents.h"
#include "src/supervisor/agent/agent.h"
#include "src/supervisor/agent/place.h"

/* Below the home. */
#define PROMPT_FILE ".ephrun/prompt"

static const char *model_of(const Turn *turn)
{
	return turn->model ?: profile_word(turn->profile, PROFILE_MODEL);
}

/* Allocated. What is put in is not searched again, and other braces stay. */
static char *fill_in(const Turn *turn, const char *text)
{
	const struct {
		const char *mark;
		const char *value;
	} marks[] = {
		{ "{url}", turn->pass->url },
		{ "{token}", turn->pass->token },
		{ "{model}", model_of(turn) },
		{ "{conversation}", turn->conversation },
	};
	Buffer out = { 0 };

	while (*text) {
		size_t i = 0;

		while (i < ARRAY_SIZE(marks) && !text_after(text, marks[i].mark))
			i++;
		if (i < ARRAY_SIZE(marks)) {
			buffer_append_text(&out, marks[i].value ?: "");
			text += strlen(marks[i].mark);
		} else {
			buffer_append_char(&out, *text++);
		}
	}
	return buffer_take(&out);
}

static void add_filled(const Turn *turn, ProfileKey key, StringList *words)
{
	ARRAY_FOREACH(line, &turn->profile->lines[key])
		ARRAY_FOREACH(word, line)
			strlist_take(words, fill_in(turn, *word));
}

/* Allocated. One that the agent would take for a command of its own gets a line before it. */
static char *escape_prompt(const Turn *turn)
{
	const char *start = turn->prompt;

	/* Agents trim white space first, and some of that is not ASCII. */
	while (*start && ((unsigned char)*start <= ' ' || (unsigned char)*start >= 0x80))
		start++;
	ARRAY_FOREACH(line, &turn->profile->lines[PROFILE_ESCAPE])
		ARRAY_FOREACH(mark, line)
			if (text_after(start, *mark) || text_after(turn->prompt, *mark))
				return xasprintf("The user says:\n\n%s", turn->prompt);
	return xstrdup(turn->prompt);
}

static int cannot_write(const Turn *turn, const char *path, Error *error)
{
	bool in_the_way = errno == ELOOP || errno == ENOTDIR || errno == EISDIR;

	error_errno(error, "cannot write ~/%s for %s", path, turn->profile->name);
	return in_the_way ? error_hint(error, "remove the link or file that is in its way, in %s", turn->home) : -1;
}

static int write_in_home(const Turn *turn, int home, const char *path, const Buffer *text, Error *error)
{
	if (place_write(home, path, &(Writing){ .content = text, .mode = 0600 }) < 0)
		return cannot_write(turn, path, error);
	return 0;
}

/* Each is written anew for each turn, since the pass may be another. */
static int write_settings(const Turn *turn, const Bearings *bearings, int home, Error *error)
{
	const ProfileLines *lines = &turn->profile->lines[PROFILE_MISSION_FILE];
	_cleanup_(strlist_clear) StringList paths = { 0 };

	ARRAY_FOREACH(line, lines) {
		_cleanup_(place_clear) Place place = place_find(bearings, line->items[0]);

		strlist_add(&paths, place.inside);
	}
	_cleanup_(strlist_clear) StringList files = { 0 };
	strlist_add_all(&files, &paths);
	strlist_sort_paths(&files);
	ARRAY_FOREACH(file, &files) {
		_cleanup_(buffer_clear) Buffer text = { 0 };

		for (size_t i = 0; i < paths.count; i++) {
			if (!text_equal(paths.items[i], *file))
				continue;
			_cleanup_free_ char *filled = fill_in(turn, lines->items[i].items[1]);
			buffer_printf(&text, "%s\n", filled);
		}
		if (write_in_home(turn, home, *file, &text, error) < 0)
			return -1;
	}
	return 0;
}

/* Other sessions find a shared directory at each of these. */
static int make_stores(const Turn *turn, const Bearings *bearings, int home, Error *error)
{
	_cleanup_(strlist_clear) StringList stores = { 0 };

	profile_words(turn->profile, PROFILE_STORE, &stores);
	ARRAY_FOREACH(store, &stores) {
		_cleanup_(place_clear) Place place = place_find(bearings, *store);
		_cleanup_free_ char *within = path_join(place.inside, "file");
		_cleanup_close_ int directory = place_make_parent(home, within);

		if (directory < 0)
			return cannot_write(turn, place.inside, error);
	}
	return 0;
}

/* Later ones win: the profile's `env`, what the call asked for, and then all that leads to the gateway. */
static void add_variables(const Request *request, const Turn *turn, StringList *granted)
{
	_cleanup_(strlist_clear) StringList asked = TAKE_STRUCT(*granted);
	_cleanup_(strlist_clear) StringList usual = { 0 };
	_cleanup_(strlist_clear) StringList own = { 0 };
	const Profile *profile = turn->profile;

	agent_variables(request, profile, &usual);
	ARRAY_FOREACH(variable, &usual)
		if (strchr(*variable, '=') || !agents_use_gateway(profile))
			strlist_add(granted, *variable);
	strlist_add_all(granted, &asked);
	add_filled(turn, PROFILE_MISSION_ENV, &own);
	ARRAY_FOREACH(variable, &own)
		strlist_take(granted, agent_variable(request, *variable));
	if (model_of(turn))
		strlist_take(granted, xasprintf("EPHRUN_MODEL=%s", model_of(turn)));
	if (!turn->pass->url)
		return;
	strlist_take(granted, xasprintf("EPHRUN_GATEWAY_URL=%s", turn->pass->url));
	strlist_take(granted, xasprintf("EPHRUN_GATEWAY_KEY=%s", turn->pass->token));
	if (agents_use_gateway(profile))
		ARRAY_FOREACH(line, &profile->lines[PROFILE_PROVIDER])
			strlist_take(granted, xasprintf("%s=%s", line->items[0], turn->pass->token));
}

/* From a file, the prompt is there whole even if the supervisor dies as the agent starts. */
static int redirect_input(const Turn *turn, int home, const char *prompt, StringList *argv, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	strlist_add(argv, "/bin/sh");
	strlist_add(argv, "-c");
	strlist_add(argv, "exec \"$@\" <~/" PROMPT_FILE);
	strlist_add(argv, "sh");
	buffer_append_text(&text, prompt);
	return write_in_home(turn, home, PROMPT_FILE, &text, error);
}

static int check_pass(const Turn *turn, Error *error)
{
	const Profile *profile = turn->profile;
	const char *key = profile_word(profile, PROFILE_PROVIDER);

	if (turn->pass->url || !agents_use_gateway(profile))
		return 0;
	error_set(error, ERROR_SETTINGS, "%s has no provider of models", profile->name);
	return key ? error_hint(error, "run 'ephrun secret set %s', or add a [provider NAME] to your ephrun.conf", key)
		   : error_hint(error, "add a [provider NAME] to your ephrun.conf");
}

static int add_command(const Request *request, const Turn *turn, StringList *argv, Error *error)
{
	const StringList *words = &turn->profile->lines[PROFILE_COMMAND].items[0];

	if (!turn->program)
		return agent_command(request, turn->profile, &turn->session->terms, argv, error);
	for (size_t i = 0; i < words->count; i++)
		strlist_add(argv, i == 0 ? turn->program : words->items[i]);
	return 0;
}

int agents_prepare(Request *request, const Turn *turn, StringList *argv, StringList *granted, Error *error)
{
	const Profile *profile = turn->profile;
	const char *project = request->sandbox->path;
	const Bearings bearings = { profile, launch_home(request), NULL, project, request_directory(request) };
	bool on_stdin = text_equal(profile_word(profile, PROFILE_PROMPT), "stdin");
	bool resumes = turn->conversation && profile_word(profile, PROFILE_RESUME);
	_cleanup_free_ char *prompt = escape_prompt(turn);
	_cleanup_close_ int home = open(turn->home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (home < 0)
		return error_errno(error, "cannot open %s", turn->home);
	if (agents_check(profile, turn->model, error) < 0 || check_pass(turn, error) < 0 ||
	    write_settings(turn, &bearings, home, error) < 0 || make_stores(turn, &bearings, home, error) < 0 ||
	    (on_stdin && redirect_input(turn, home, prompt, argv, error) < 0) ||
	    add_command(request, turn, argv, error) < 0)
		return -1;
	add_filled(turn, resumes ? PROFILE_RESUME : PROFILE_START, argv);
	if (model_of(turn))
		add_filled(turn, PROFILE_MODEL_FLAG, argv);
	if (!on_stdin)
		strlist_add(argv, prompt);
	add_variables(request, turn, granted);
	return 0;
}
