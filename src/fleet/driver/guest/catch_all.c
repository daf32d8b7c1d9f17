/*
 * Makes every IPv4 address a local one, and has the kernel hand connections to them to one listener. A socket-lookup
 * program does that with no module, and the accepted socket's own address is then the one that was asked for.
 */
#include <linux/bpf.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "src/base/file.h"
#include "src/fleet/driver/guest/guest.h"

#define LOOPBACK_INDEX 1

#define STEP(code_, to, from, offset, value)                                                         \
	{                                                                                            \
		.code = (code_), .dst_reg = (to), .src_reg = (from), .off = (offset), .imm = (value) \
	}
#define MOVE(to, from) STEP(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define SET(to, value) STEP(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define LOAD(size, to, member) STEP(BPF_LDX | BPF_MEM | (size), to, 6, offsetof(struct bpf_sk_lookup, member), 0)
#define SKIP_IF(test, left, value, count) STEP(BPF_JMP | (test) | BPF_K, left, 0, count, value)
#define CALL(function) STEP(BPF_JMP | BPF_CALL, 0, 0, 0, function)

int loopback_start(Error *error)
{
	_cleanup_close_ int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq device = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };

	return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &device) < 0 ? error_errno(error, "cannot bring up the loopback") : 0;
}

static int route_all_here(void)
{
	const struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr device;
		int index;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = RTM_NEWROUTE,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE },
		{ .rtm_family = AF_INET,
		  .rtm_table = RT_TABLE_LOCAL,
		  .rtm_protocol = RTPROT_STATIC,
		  .rtm_scope = RT_SCOPE_HOST,
		  .rtm_type = RTN_LOCAL },
		{ RTA_LENGTH(sizeof(int)), RTA_OIF },
		LOOPBACK_INDEX,
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr outcome;
	} answer;
	_cleanup_close_ int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &answer, sizeof(answer), 0) < 0)
		return -1;
	errno = -answer.outcome.error;
	return errno ? -1 : 0;
}

static int bpf(int command, const union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

/* The kernel wants all of the union that a command does not use to be zero. */
static union bpf_attr *cleared(union bpf_attr *attributes)
{
	return memset(attributes, 0, sizeof(*attributes));
}

static int make_map(int listener)
{
	const uint32_t key = 0;
	const uint64_t value = (uint64_t)listener;
	union bpf_attr attributes;

	cleared(&attributes)->map_type = BPF_MAP_TYPE_SOCKMAP;
	attributes.key_size = sizeof(key);
	attributes.value_size = sizeof(value);
	attributes.max_entries = 1;
	_cleanup_close_ int map = bpf(BPF_MAP_CREATE, &attributes);
	if (map < 0)
		return -1;
	cleared(&attributes)->map_fd = (uint32_t)map;
	attributes.key = (uintptr_t)&key;
	attributes.value = (uintptr_t)&value;
	return bpf(BPF_MAP_UPDATE_ELEM, &attributes) < 0 ? -1 : TAKE_FD(map);
}

/* The kernel refuses the listener for UDP and for IPv6, which then go their usual way. */
static int load_program(int map)
{
	const struct bpf_insn steps[] = {
		MOVE(6, 1),
		LOAD(BPF_B, 2, local_ip4),
		SKIP_IF(BPF_JEQ, 2, IN_LOOPBACKNET, 14),
		STEP(BPF_ST | BPF_MEM | BPF_W, 10, 0, -4, 0),
		STEP(BPF_LD | BPF_DW | BPF_IMM, 1, BPF_PSEUDO_MAP_FD, 0, map),
		STEP(0, 0, 0, 0, 0),
		MOVE(2, 10),
		STEP(BPF_ALU64 | BPF_ADD | BPF_K, 2, 0, 0, -4),
		CALL(BPF_FUNC_map_lookup_elem),
		SKIP_IF(BPF_JEQ, 0, 0, 7),
		MOVE(7, 0),
		MOVE(1, 6),
		MOVE(2, 7),
		SET(3, 0),
		CALL(BPF_FUNC_sk_assign),
		MOVE(1, 7),
		CALL(BPF_FUNC_sk_release),
		SET(0, SK_PASS),
		STEP(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
	};
	union bpf_attr attributes;

	cleared(&attributes)->prog_type = BPF_PROG_TYPE_SK_LOOKUP;
	attributes.expected_attach_type = BPF_SK_LOOKUP;
	attributes.insn_cnt = ARRAY_SIZE(steps);
	attributes.insns = (uintptr_t)steps;
	attributes.license = (uintptr_t) "";
	return bpf(BPF_PROG_LOAD, &attributes);
}

int catch_all(int listener, Error *error)
{
	_cleanup_close_ int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	_cleanup_close_ int map = network < 0 || listener < 0 ? -1 : make_map(listener);
	_cleanup_close_ int program = map < 0 ? -1 : load_program(map);
	union bpf_attr attributes;

	cleared(&attributes)->link_create.prog_fd = (uint32_t)program;
	attributes.link_create.target_fd = (uint32_t)network;
	attributes.link_create.attach_type = BPF_SK_LOOKUP;
	/* The link's descriptor stays open, and the program with it. */
	if (program < 0 || bpf(BPF_LINK_CREATE, &attributes) < 0)
		return error_errno(error, "that takes root there, and Linux 5.9 or later with BPF");
	return route_all_here() < 0 ? error_errno(error, "cannot add a route") : 0;
}
