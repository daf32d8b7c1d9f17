/* A session's question to its name server. The answer must repeat it, and the name must be one that rules can judge. */
#include "netns/gateway/dns.h"

#include "tests/fuzz/fuzz.h"

#define UDP_ANSWER_MAX 512

void fuzz_dns(Buffer *input)
{
	_cleanup_(buffer_clear) Buffer answer = { 0 };
	DnsQuery query;
	DnsQuery again;
	HostName name;

	if (!dns_parse_query(input->data, input->size, &query))
		return;
	REQUIRE(query.size <= input->size && memcmp(query.start, input->data, query.size) == 0);
	REQUIRE(!query.name.text[0] ||
		(host_name_parse(query.name.text, &name) && text_equal(name.text, query.name.text)));

	const Address address = address_loopback(query.type == DNS_TYPE_A ? AF_INET : AF_INET6);
	dns_write_answer(&answer, &query, DNS_NO_ERROR, &address);
	REQUIRE(answer.size <= UDP_ANSWER_MAX && memcmp(answer.data, input->data, 2) == 0);
	REQUIRE(!dns_parse_query(answer.data, answer.size, &again));
	answer.data[2] = 0;
	REQUIRE(dns_parse_query(answer.data, answer.size, &again));
	REQUIRE(again.type == query.type && text_equal(again.name.text, query.name.text));
}
