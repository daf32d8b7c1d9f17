#include "src/mission/broker/server/parcel.h"

#include "src/base/memory.h"

void parcel_clear(Parcel *parcel)
{
	free(parcel->path);
	strlist_clear(&parcel->headers);
	buffer_clear(&parcel->body);
	*parcel = (Parcel){ 0 };
}

void parcel_seal(const Key *key, const char *label, const Parcel *parcel, Buffer *sealed)
{
	_cleanup_(buffer_clear) Buffer plain = { 0 };

	buffer_put_string(&plain, parcel->path ?: "");
	buffer_put_u32(&plain, parcel->status);
	buffer_put_u64(&plain, parcel->headers.count);
	ARRAY_FOREACH(header, &parcel->headers)
		buffer_put_string(&plain, *header);
	buffer_append(&plain, parcel->body.data, parcel->body.size);
	key_seal(key, label, &plain, sealed);
}

bool parcel_unseal(const Key *key, const char *label, const Buffer *sealed, Parcel *parcel)
{
	_cleanup_(buffer_clear) Buffer plain = { 0 };

	if (!key_unseal(key, label, sealed, &plain))
		return false;
	Reader reader = { .data = plain.data, .size = plain.size };
	parcel->path = xstrdup(reader_string(&reader));
	parcel->status = reader_u32(&reader);
	for (uint64_t left = reader_u64(&reader); left > 0 && !reader.failed; left--)
		strlist_add(&parcel->headers, reader_string(&reader));
	buffer_append(&parcel->body, reader.data, reader.size);
	return !reader.failed;
}
