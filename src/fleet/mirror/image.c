#include "src/fleet/mirror/image.h"

#include "runtime/image/shelf.h"
#include "src/base/file.h"
#include "src/fleet/mirror/plant.h"

#define TREE "root"

int travelling_image_offer(Stock *stock, const char *state, const char *reference, Json *params, Error *error)
{
	_cleanup_(image_clear) Image image = { 0 };
	Digest digest;

	if (image_find(state, reference, &image, error) < 0)
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	if (stock_add_layer(stock, AT_FDCWD, image.root, image.root, &digest, error) < 0)
		return -1;
	Json *offered = json_set(params, "image", json_new(JSON_OBJECT));
	json_set_string(offered, "tree", digest_format(&digest).text);
	json_set(offered, "config", image_config_to_json(&image.config));
	return 0;
}

/* A link in the mirror's directory, whose text is the image's id. */
static char *link_name(const Json *offered)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, offered);
	const Digest digest = digest_of_bytes(text.data, text.size);
	return xasprintf("image-%s", digest_format(&digest).text);
}

char *travelling_image_find(const Sandbox *mirror, const Json *offered)
{
	_cleanup_(image_clear) Image image = { 0 };
	_cleanup_free_ char *link = link_name(offered);
	_cleanup_free_ char *id = read_link(mirror->stack->fd, link);
	Error gone;

	return id && image_find(mirror->supervisor->instance.state_directory, id, &image, &gone) == 0 ? TAKE_POINTER(id)
												      : NULL;
}

static int begin(Work *work, const char *state, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;

	return shelf_open(&shelf, state, true, error) < 0 ? -1 : work_begin(work, &shelf, error);
}

/* A name keeps it until it is held. */
static int install(const Work *work, const Sandbox *mirror, Json *record, Image *image, Error *error)
{
	const char *state = mirror->supervisor->instance.state_directory;
	_cleanup_(image_list_clear) ImageList unnamed = { 0 };
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(image_clear) Image held = { 0 };

	strlist_take(&names, xasprintf("arriving-%s", random_hex(24).text));
	if (work_install(work, state, TREE, names.items[0], record, image, error) < 0)
		return -1;
	int result = image_hold(state, image->id, mirror->stack->directory, &held, error);
	return image_remove(state, &names, &unnamed, result < 0 ? &(Error){ 0 } : error) < 0 ? -1 : result;
}

char *travelling_image_plant(const Sandbox *mirror, const Json *offered, const Taker *taker, const Digest *tree,
			     Error *error)
{
	_cleanup_(planting_clear) Planting planting = { .taker = taker, .is_plain = true };
	_cleanup_(image_config_clear) ImageConfig config = { 0 };
	_cleanup_json_ Json *record = json_new(JSON_OBJECT);
	_cleanup_(image_clear) Image image = { 0 };
	_cleanup_(work_end) Work work = WORK_NONE;
	_cleanup_free_ char *link = link_name(offered);

	if (begin(&work, mirror->supervisor->instance.state_directory, error) < 0 ||
	    plant_new(&planting, tree, work.fd, TREE, error) < 0)
		return NULL;
	image_config_from_json(json_get(offered, "config"), &config);
	json_set_string(record, "source", mirror->origin);
	json_set_integer(record, "size", (int64_t)planting.bytes);
	json_set(record, "config", image_config_to_json(&config));
	if (install(&work, mirror, record, &image, error) < 0)
		return NULL;
	/* Without the link it is only planted again. */
	(void)unlinkat(mirror->stack->fd, link, 0);
	_unused_ int noted = symlinkat(image.id, mirror->stack->fd, link);
	return xstrdup(image.id);
}
