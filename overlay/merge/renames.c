#include "overlay/merge/renames.h"

#include <sodium.h>

#include "overlay/merge/likeness.h"
#include "overlay/merge/merge.h"
#include "src/base/path.h"
#include "src/base/text.h"

/* Git's numbers. */
#define LIKENESS_ANY_NAME (LIKENESS_FULL / 2)
#define LIKENESS_SAME_NAME (LIKENESS_FULL / 4 * 3)
#define TWINS_TRIED 100
#define PAIRS_PER_TARGET 4

/* What one search for inexact renames may spend. It then makes do with what it has seen. */
#define SEARCH_BYTES_MAX GIB
#define SEARCH_PIECES_MAX (8 * MIB)
#define SEARCH_STEPS_MAX (2 * GIB)

typedef struct Candidate {
	RenameEnd *end;
	unsigned char digest[crypto_generichash_BYTES_MIN];
	size_t taken; /* in the first of a run of twins: how many of the run have a partner */
} Candidate;

typedef struct Candidates {
	Candidate *items;
	size_t count;
	size_t capacity;
} Candidates;

typedef struct Pair {
	RenameEnd *source;
	RenameEnd *target;
	unsigned likeness;
	bool same_name;
} Pair;

typedef struct Pairs {
	Pair *items;
	size_t count;
	size_t capacity;
} Pairs;

typedef struct Budget {
	uint64_t bytes;
	uint64_t steps;
} Budget;

typedef int Order(const void *a, const void *b);

void rename_ends_clear(RenameEnds *ends)
{
	free(ends->items);
	*ends = (RenameEnds){ 0 };
}

static void candidates_clear(Candidates *candidates)
{
	free(candidates->items);
}

static void pairs_clear(Pairs *pairs)
{
	free(pairs->items);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const RenameEnd *)a)->path, ((const RenameEnd *)b)->path);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(path_name(((const Candidate *)a)->end->path), path_name(((const Candidate *)b)->end->path));
}

static int by_size(const void *a, const void *b)
{
	const Version *left = ((const Candidate *)a)->end->version;
	const Version *right = ((const Candidate *)b)->end->version;

	if (left->kind != right->kind)
		return left->kind < right->kind ? -1 : 1;
	return (left->size > right->size) - (left->size < right->size);
}

static int by_content(const void *a, const void *b)
{
	const Candidate *left = a;
	const Candidate *right = b;
	int order = by_size(a, b);

	return order != 0 ? order : memcmp(left->digest, right->digest, sizeof(left->digest));
}

static int by_content_and_path(const void *a, const void *b)
{
	int order = by_content(a, b);

	return order != 0 ? order : by_path(((const Candidate *)a)->end, ((const Candidate *)b)->end);
}

static int by_size_and_inode(const void *a, const void *b)
{
	int order = by_size(a, b);

	return order != 0 ? order
			  : version_compare_inodes(((const Candidate *)a)->end->version,
						   ((const Candidate *)b)->end->version);
}

static int best_first(const void *a, const void *b)
{
	const Pair *left = a;
	const Pair *right = b;

	if (left->likeness != right->likeness)
		return left->likeness > right->likeness ? -1 : 1;
	if (left->same_name != right->same_name)
		return left->same_name ? -1 : 1;
	return left->target != right->target ? by_path(left->target, right->target)
					     : by_path(left->source, right->source);
}

/* The first of the sorted @candidates that equals @key, or NULL. */
static Candidate *find_first(const Candidates *candidates, const Candidate *key, Order *order)
{
	size_t low = 0;

	for (size_t high = candidates->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (order(&candidates->items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < candidates->count && order(&candidates->items[low], key) == 0 ? &candidates->items[low] : NULL;
}

static void list_unmatched(const RenameEnds *ends, Order *order, Candidates *candidates)
{
	ARRAY_FOREACH(end, ends)
		if (!end->partner && end->version->size > 0)
			ARRAY_PUSH(candidates)->end = end;

	array_sort(candidates->items, candidates->count, sizeof(Candidate), order);
}

static bool have_same_name(const RenameEnd *a, const RenameEnd *b)
{
	return text_equal(path_name(a->path), path_name(b->path));
}

static void join(RenameEnd *source, RenameEnd *target, unsigned similarity)
{
	source->partner = target;
	target->partner = source;
	source->similarity = target->similarity = similarity;
}

static void digest_block(void *state, uint64_t offset, const char *data, size_t size)
{
	crypto_generichash_update(state, (const unsigned char *)&offset, sizeof(offset));
	crypto_generichash_update(state, (const unsigned char *)data, size);
}

/* A large file gets no digest: comparing it costs less, and mostly ends early. */
static bool has_digest(const Candidate *candidate)
{
	return candidate->end->version->size <= MERGE_FILE_MAX;
}

/* Whether @candidate is a hard link to the one before it. */
static bool is_another_name(const Candidates *candidates, const Candidate *candidate)
{
	return candidate > candidates->items && candidate->end->version->inode != 0 &&
	       by_size_and_inode(candidate - 1, candidate) == 0;
}

/* Reads only the files whose size is also found among the @others, and a file with many names once. */
static int digest_all(Candidates *candidates, const Candidates *others, Error *error)
{
	ARRAY_FOREACH(candidate, candidates) {
		crypto_generichash_state state;

		if (!has_digest(candidate) || !find_first(others, candidate, by_size))
			continue;
		if (is_another_name(candidates, candidate)) {
			memcpy(candidate->digest, candidate[-1].digest, sizeof(candidate->digest));
			continue;
		}
		crypto_generichash_init(&state, NULL, 0, sizeof(candidate->digest));
		if (version_stream_data(candidate->end->version, digest_block, &state, error) < 0)
			return -1;
		crypto_generichash_final(&state, candidate->digest, sizeof(candidate->digest));
	}
	return 0;
}

/* Gives @target the first free source with its content, or one soon after that also has its name. */
static int match_twin(Candidates *sources, const Candidate *target, Error *error)
{
	Candidate *run = find_first(sources, target, by_content);
	Candidate *best = NULL;

	if (!run)
		return 0;
	Candidate *first = run + run->taken;
	Candidate *end = first + MIN(TWINS_TRIED, sources->items + sources->count - first);
	for (Candidate *twin = first; twin < end && by_content(twin, target) == 0; twin++) {
		bool same_name = have_same_name(twin->end, target->end);

		if (best && !same_name)
			continue;
		int same = has_digest(twin) ? 1 : version_same_content(twin->end->version, target->end->version, error);
		if (same < 0)
			return -1;
		if (same)
			best = twin;
		if (same && same_name)
			break;
	}
	if (!best)
		return 0;
	join(best->end, target->end, 100);
	/* The free ones stay together and in order, so that no search passes over those that are taken. */
	for (; best > first; best--)
		best->end = best[-1].end;
	run->taken++;
	return 0;
}

static int match_exact(const RenameEnds *source_ends, const RenameEnds *target_ends, Error *error)
{
	_cleanup_(candidates_clear) Candidates sources = { 0 };
	_cleanup_(candidates_clear) Candidates targets = { 0 };

	list_unmatched(source_ends, by_size_and_inode, &sources);
	list_unmatched(target_ends, by_size_and_inode, &targets);
	if (digest_all(&sources, &targets, error) < 0 || digest_all(&targets, &sources, error) < 0)
		return -1;
	array_sort(sources.items, sources.count, sizeof(Candidate), by_content_and_path);
	array_sort(targets.items, targets.count, sizeof(Candidate), by_content_and_path);
	ARRAY_FOREACH(target, &targets)
		if (match_twin(&sources, target, error) < 0)
			return -1;
	return 0;
}

static bool can_measure(const RenameEnd *end)
{
	return !end->partner && !end->exact_only && end->version->kind == VERSION_FILE && end->version->size > 0 &&
	       end->version->size <= MERGE_FILE_MAX;
}

static bool spend(Budget *budget, const RenameEnd *end)
{
	budget->bytes += end->version->size;
	return budget->bytes <= SEARCH_BYTES_MAX && budget->steps <= SEARCH_STEPS_MAX;
}

/* 100 is kept for equal content: lines in another order share every piece. */
static unsigned percent(unsigned measure)
{
	return MIN(measure * 100 / LIKENESS_FULL, 99);
}

static const Candidate *find_only(const Candidates *candidates, const Candidate *key)
{
	const Candidate *first = find_first(candidates, key, by_name);

	return first && (first + 1 == candidates->items + candidates->count || by_name(first + 1, key) != 0) ? first
													     : NULL;
}

static int match_names(const RenameEnds *source_ends, const RenameEnds *target_ends, Budget *budget, Error *error)
{
	_cleanup_(candidates_clear) Candidates sources = { 0 };
	_cleanup_(candidates_clear) Candidates targets = { 0 };

	list_unmatched(source_ends, by_name, &sources);
	list_unmatched(target_ends, by_name, &targets);
	ARRAY_FOREACH(source, &sources) {
		_cleanup_(piece_index_clear) PieceIndex index = { 0 };
		const Candidate *target = find_only(&targets, source);
		uint32_t shared = 0;

		if (!target || !find_only(&sources, source) || !can_measure(source->end) || !can_measure(target->end))
			continue;
		if (!spend(budget, source->end) || !spend(budget, target->end))
			break;
		if (piece_index_add(&index, source->end->version, 0, error) < 0 ||
		    piece_index_compare(&index, target->end->version, &shared, &budget->steps, error) < 0)
			return -1;
		unsigned measure = likeness(shared, source->end->version, target->end->version);
		if (measure >= LIKENESS_SAME_NAME)
			join(source->end, target->end, percent(measure));
	}
	return 0;
}

/* Adds the few best pairs that @target is in, given the bytes that it shares with each source. */
static void add_best_pairs(const Candidates *sources, RenameEnd *target, const uint32_t *shared, Pairs *pairs)
{
	Pair best[PAIRS_PER_TARGET + 1];
	size_t count = 0;

	for (size_t i = 0; i < sources->count; i++) {
		RenameEnd *source = sources->items[i].end;
		unsigned measure = shared[i] > 0 ? likeness(shared[i], source->version, target->version) : 0;
		size_t at = count;

		if (measure < LIKENESS_ANY_NAME)
			continue;
		Pair pair = { source, target, measure, have_same_name(source, target) };
		for (; at > 0 && best_first(&pair, &best[at - 1]) < 0; at--)
			best[at] = best[at - 1];
		best[at] = pair;
		count = MIN(count + 1, PAIRS_PER_TARGET);
	}
	for (size_t i = 0; i < count; i++)
		*ARRAY_PUSH(pairs) = best[i];
}

static void list_measurable(const RenameEnds *ends, Candidates *candidates)
{
	ARRAY_FOREACH(end, ends)
		if (can_measure(end))
			ARRAY_PUSH(candidates)->end = end;
}

static int match_alike(const RenameEnds *source_ends, const RenameEnds *target_ends, Budget *budget, Error *error)
{
	_cleanup_(candidates_clear) Candidates sources = { 0 };
	_cleanup_(candidates_clear) Candidates targets = { 0 };
	_cleanup_(piece_index_clear) PieceIndex index = { 0 };
	_cleanup_(pairs_clear) Pairs pairs = { 0 };

	list_measurable(source_ends, &sources);
	list_measurable(target_ends, &targets);
	if (sources.count == 0 || targets.count == 0 ||
	    (uint64_t)sources.count * targets.count > RENAME_LIMIT * RENAME_LIMIT)
		return 0;
	for (uint32_t i = 0; i < sources.count && index.count < SEARCH_PIECES_MAX; i++)
		if (spend(budget, sources.items[i].end) &&
		    piece_index_add(&index, sources.items[i].end->version, i, error) < 0)
			return -1;
	uint64_t largest = 0;
	ARRAY_FOREACH(source, &sources)
		largest = MAX(largest, source->end->version->size);
	_cleanup_free_ uint32_t *shared = xcalloc(sources.count, sizeof(*shared));
	array_sort(targets.items, targets.count, sizeof(Candidate), by_size_and_inode);
	ARRAY_FOREACH(target, &targets) {
		/* From here on, none can have half of its bytes from any source. */
		if (target->end->version->size / 2 > largest)
			break;
		if (!is_another_name(&targets, target)) {
			if (!spend(budget, target->end))
				break;
			memset(shared, 0, sources.count * sizeof(*shared));
			if (piece_index_compare(&index, target->end->version, shared, &budget->steps, error) < 0)
				return -1;
		}
		add_best_pairs(&sources, target->end, shared, &pairs);
	}
	array_sort(pairs.items, pairs.count, sizeof(Pair), best_first);
	ARRAY_FOREACH(pair, &pairs)
		if (!pair->source->partner && !pair->target->partner)
			join(pair->source, pair->target, percent(pair->likeness));
	return 0;
}

int renames_match(RenameEnds *sources, RenameEnds *targets, Error *error)
{
	Budget budget = { 0 };

	if (sources->count == 0 || targets->count == 0)
		return 0;
	array_sort(sources->items, sources->count, sizeof(RenameEnd), by_path);
	array_sort(targets->items, targets->count, sizeof(RenameEnd), by_path);
	if (match_exact(sources, targets, error) < 0 || match_names(sources, targets, &budget, error) < 0)
		return -1;
	return match_alike(sources, targets, &budget, error);
}

int renames_detect(ChangeSet *changes, Error *error)
{
	_cleanup_(rename_ends_clear) RenameEnds sources = { 0 };
	_cleanup_(rename_ends_clear) RenameEnds targets = { 0 };

	ARRAY_FOREACH(change, changes) {
		bool was_there = version_has_content(&change->before);

		if (was_there == version_has_content(&change->after))
			continue;
		RenameEnds *ends = was_there ? &sources : &targets;
		*ARRAY_PUSH(ends) = (RenameEnd){
			.path = change->path,
			.version = was_there ? &change->before : &change->after,
			.owner = change,
		};
	}
	if (renames_match(&sources, &targets, error) < 0)
		return -1;
	ARRAY_FOREACH(source, &sources) {
		if (!source->partner)
			continue;
		Change *from = source->owner;
		Change *to = source->partner->owner;
		replace_string(&from->renamed_to, xstrdup(to->path));
		replace_string(&to->renamed_from, xstrdup(from->path));
		from->similarity = to->similarity = source->similarity;
	}
	return 0;
}
