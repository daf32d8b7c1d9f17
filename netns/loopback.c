#include "netns/loopback.h"

#include <net/if.h>
#include <netlink/netlink.h>
#include <netlink/route/link.h>

#include "src/base/file.h"

/* The kernel gives loopback this index in every namespace. */
#define LOOPBACK_INDEX 1

DEFINE_CLEANUP(struct nl_sock *, nl_socket_free)
DEFINE_CLEANUP(struct rtnl_link *, rtnl_link_put)

/* libnl takes only a bound socket, and closes it in the end; so it gets a copy. */
static int adopt_socket(struct nl_sock *handle, int netlink, Error *error)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	socklen_t size = sizeof(address);
	int copy = fcntl(netlink, F_DUPFD_CLOEXEC, 0);

	if (copy >= 0 && getsockname(copy, (struct sockaddr *)&address, &size) == 0 &&
	    (address.nl_pid != 0 || bind(copy, (struct sockaddr *)&address, size) == 0) &&
	    nl_socket_set_fd(handle, NETLINK_ROUTE, copy) == 0)
		return 0;
	close_fd(&copy);
	return error_errno(error, "cannot use the session's netlink socket");
}

int loopback_bring_up(int netlink, Error *error)
{
	_cleanup_(nl_socket_freep) struct nl_sock *handle = nl_socket_alloc();
	_cleanup_(rtnl_link_putp) struct rtnl_link *link = rtnl_link_alloc();
	_cleanup_(rtnl_link_putp) struct rtnl_link *change = rtnl_link_alloc();

	if (!handle || !link || !change)
		out_of_memory();
	if (adopt_socket(handle, netlink, error) < 0)
		return -1;
	rtnl_link_set_ifindex(link, LOOPBACK_INDEX);
	rtnl_link_set_flags(change, IFF_UP);
	int result = rtnl_link_change(handle, link, change, 0);
	if (result == -NLE_NOMEM)
		out_of_memory();
	if (result < 0)
		return error_set(error, ERROR_FAILED, "cannot bring up the session's loopback: %s",
				 nl_geterror(result));
	return 0;
}
