/* Joins the fleet's link to the supervisor, with the operations of `node` and the checks of `doctor`. */
#include "src/supervisor/extension.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/fleet/link/advert.h"
#include "src/fleet/link/member.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/link/peers.h"
#include "src/fleet/link/ping.h"
#include "src/fleet/link/protocol.h"

#define CURE_EXPOSURE "docs/fleet.md sets up TLS, and credentials for each node"

/* What is wrong with the link's protection, or NULL. */
static const char *exposure_of(const Standing *standing)
{
	bool open = !standing->has_credentials;

	if (!standing->encrypted && open)
		return "the fleet's link is not encrypted and not authenticated: whoever can reach the server can read "
		       "the projects, and run commands on the workers";
	if (open)
		return "the fleet's link is not authenticated: whoever can reach the server can run commands on the "
		       "workers";
	if (!standing->encrypted)
		return "the fleet's link is not encrypted: the network can read the projects and the password";
	if (text_equal(standing->role, "unconfined"))
		return "the server does not confine this node: its credentials can pose as any other";
	return NULL;
}

static Json *describe_node(Supervisor *supervisor, const Node *node)
{
	_cleanup_json_ Json *advert = advert_write(node);
	Json *json = json_new(JSON_OBJECT);
	int64_t epoch = node->stale ? 0 : link_known_epoch(supervisor, node->name);

	json_set_string(json, "name", node->name);
	json_set_string(json, "state", node->stale ? "stale" : node->draining ? "draining" : "ready");
	json_set_boolean(json, "self", node->is_self);
	json_set_boolean(json, "draining", node->draining);
	if (epoch > 0)
		json_set_integer(json, "epoch", epoch);
	json_set_integer(json, "protocol", node->is_self ? FLEET_PROTOCOL : peers_protocol(node->name));
	json_set_all(json, advert);
	return json;
}

static Json *describe_link(Supervisor *supervisor, const Standing *standing)
{
	Json *json = json_new(JSON_OBJECT);
	LinkTraffic traffic = link_traffic(supervisor);

	json_set_string(json, "url", standing->url);
	json_set_boolean(json, "connected", standing->connected);
	if (!standing->connected)
		json_set(json, "problem", json_from_error(&standing->problem));
	json_set_boolean(json, "encrypted", standing->encrypted);
	json_set_boolean(json, "authenticated", standing->has_credentials);
	json_set_string(json, "role", standing->role);
	json_set_integer(json, "lease_ms", standing->lease_ms);
	json_set_integer(json, "sent_bytes", (int64_t)traffic.sent_bytes);
	json_set_integer(json, "received_bytes", (int64_t)traffic.received_bytes);
	return json;
}

static int op_node_ls(Request *request, Error *error)
{
	_cleanup_(standing_clear) Standing standing = member_standing(request->supervisor, JOIN_PATIENCE_MS);
	_cleanup_(node_list_clear) NodeList nodes = { 0 };

	if (link_list_nodes(request->supervisor, &nodes, error) < 0)
		return -1;
	Json *list = json_set(request->result, "nodes", json_new(JSON_ARRAY));
	ARRAY_FOREACH(node, &nodes)
		json_append(list, describe_node(request->supervisor, node));
	if (!standing.name)
		return 0;
	json_set(request->result, "link", describe_link(request->supervisor, &standing));
	if (standing.connected && exposure_of(&standing))
		strlist_add(&request->warnings, exposure_of(&standing));
	return 0;
}

static int op_node_drain(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "name");
	bool draining = !json_get_boolean(request->params, "undo");

	if (member_refresh(request->supervisor, error) < 0 ||
	    member_query(request->supervisor, "drain", name, draining, NULL, error) < 0)
		return -1;
	json_set_string(request->result, "name", name);
	json_set_boolean(request->result, "draining", draining);
	return 0;
}

static int op_node_rm(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "name");

	if (member_refresh(request->supervisor, error) < 0 ||
	    member_query(request->supervisor, "remove", name, false, NULL, error) < 0)
		return -1;
	json_set_string(request->result, "name", name);
	return 0;
}

static void add_fault(ProbeList *probes, const char *name, const char *detail, const char *hint)
{
	Probe *check = ARRAY_PUSH(probes);

	check->name = name;
	snprintf(check->detail, sizeof(check->detail), "%s", detail);
	snprintf(check->hint, sizeof(check->hint), "%s", hint);
}

static void probe_protocols(Supervisor *supervisor, ProbeList *probes)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	Error ignored;

	link_list_nodes(supervisor, &nodes, &ignored);
	ARRAY_FOREACH(node, &nodes) {
		int64_t protocol = peers_protocol(node->name);

		if (node->is_self || protocol == FLEET_PROTOCOL)
			continue;
		_cleanup_free_ char *detail = xasprintf("node %s speaks protocol %" PRId64 " and this one %d, so it "
							"counts as stale",
							node->name, protocol, FLEET_PROTOCOL);
		add_fault(probes, "fleet protocol", detail, "run versions of ephrun with one protocol on all nodes");
		return;
	}
}

static void probe(Supervisor *supervisor, ProbeList *probes)
{
	Error fault;

	if (member_refresh(supervisor, &fault) < 0) {
		add_fault(probes, "fleet", fault.message, fault.hint);
		return;
	}
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, JOIN_PATIENCE_MS);
	if (!standing.name)
		return;
	if (!standing.connected) {
		add_fault(probes, "fleet", standing.problem.message, standing.problem.hint);
		return;
	}
	Probe *check = ARRAY_PUSH(probes);
	*check = (Probe){ .name = "fleet", .ok = true };
	snprintf(check->detail, sizeof(check->detail), "node %s at %s, as %s, with a lease of %s", standing.name,
		 standing.url, standing.role, format_duration(standing.lease_ms).text);
	if (exposure_of(&standing))
		add_fault(probes, "fleet security", exposure_of(&standing), CURE_EXPOSURE);
	probe_protocols(supervisor, probes);
}

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_NODE_LS] = { op_node_ls },
	[OPERATION_NODE_DRAIN] = { op_node_drain },
	[OPERATION_NODE_RM] = { op_node_rm },
	[OPERATION_NODE_PING] = { op_node_ping },
};

const Extension link_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.recover = member_recover,
	.probe = probe,
	.shut_down = member_shut_down,
	.stop = member_stop,
	.close = member_close,
};
