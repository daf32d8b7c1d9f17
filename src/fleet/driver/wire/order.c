#include "src/fleet/driver/wire/order.h"

void order_clear(Order *order)
{
	strlist_clear(&order->argv);
	strlist_clear(&order->environment);
	free(TAKE_POINTER(order->directory));
}

static void put_list(Buffer *out, const StringList *list)
{
	buffer_put_u32(out, (uint32_t)list->count);
	ARRAY_FOREACH(item, list)
		buffer_put_string(out, *item);
}

static void get_list(Reader *reader, StringList *list)
{
	for (uint32_t left = reader_u32(reader); left > 0 && !reader->failed; left--)
		strlist_add(list, reader_string(reader));
}

void order_put(Buffer *out, const Order *order)
{
	const uint32_t numbers[] = { order->umask,   order->timeout_seconds, order->rows,
				     order->columns, order->terminal,	     order->merges_output };

	put_list(out, &order->argv);
	put_list(out, &order->environment);
	buffer_put_string(out, order->directory);
	buffer_append(out, numbers, sizeof(numbers));
}

bool order_get(Reader *reader, Order *order)
{
	get_list(reader, &order->argv);
	get_list(reader, &order->environment);
	order->directory = xstrdup(reader_string(reader));
	order->umask = reader_u32(reader);
	order->timeout_seconds = reader_u32(reader);
	order->rows = reader_u32(reader);
	order->columns = reader_u32(reader);
	order->terminal = reader_u32(reader);
	order->merges_output = reader_u32(reader);
	return !reader->failed && order->argv.count > 0;
}
