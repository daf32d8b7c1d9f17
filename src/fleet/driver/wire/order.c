#include "src/fleet/driver/wire/order.h"

void order_clear(Order *order)
{
	strlist_clear(&order->argv);
	strlist_clear(&order->environment);
	free(TAKE_POINTER(order->directory));
}

void order_put(Buffer *out, const Order *order)
{
	const uint32_t numbers[] = { order->umask,   order->timeout_seconds, order->rows,
				     order->columns, order->terminal,	     order->merges_output };

	strlist_put(out, &order->argv);
	strlist_put(out, &order->environment);
	buffer_put_string(out, order->directory);
	buffer_append(out, numbers, sizeof(numbers));
}

bool order_get(Reader *reader, Order *order)
{
	strlist_get(reader, &order->argv);
	strlist_get(reader, &order->environment);
	order->directory = xstrdup(reader_string(reader));
	order->umask = reader_u32(reader);
	order->timeout_seconds = reader_u32(reader);
	order->rows = reader_u32(reader);
	order->columns = reader_u32(reader);
	order->terminal = reader_u32(reader);
	order->merges_output = reader_u32(reader);
	return !reader->failed && order->argv.count > 0;
}
