/* Projects and missions as resources. Each route is one operation of the catalog, with its arguments and its result. */
#include "src/http/server/api.h"
#include "src/http/server/server.h"

/* clang-format off */

#define ROUTE(verb, pattern, name, ...) \
	{ verb, pattern, api_serve_resource, .body_max = API_BODY_MAX, .id = (name), \
	  .data = &(const Resource){ .operation = __VA_ARGS__ } }
#define PROJECT "/api/projects/{slug}"
#define TASK PROJECT "/tasks/{task_key}"
#define MISSION "/api/missions/{mission_id}"

static const Endpoint endpoints[] = {
#if WITH_MISSIONS
	ROUTE("GET", "/api/projects", "listProjects", OPERATION_PROJECT_LS),
	ROUTE("POST", "/api/projects", "createProject", OPERATION_PROJECT_CREATE),
	ROUTE("GET", PROJECT, "getProject", OPERATION_PROJECT_SHOW),
	ROUTE("DELETE", PROJECT, "deleteProject", OPERATION_PROJECT_RM),
	ROUTE("POST", PROJECT "/status", "setProjectStatus", OPERATION_PROJECT_STATUS),
	ROUTE("GET", PROJECT "/grant", "getProjectGrant", OPERATION_PROJECT_GRANT_SHOW),
	ROUTE("POST", PROJECT "/grant", "setProjectGrant", OPERATION_PROJECT_GRANT),
	ROUTE("GET", PROJECT "/tasks", "listTasks", OPERATION_PROJECT_TASKS),
	ROUTE("POST", PROJECT "/tasks", "planTasks", OPERATION_PROJECT_PLAN),
	ROUTE("GET", TASK, "getTask", OPERATION_PROJECT_TASKS),
	ROUTE("PATCH", TASK, "changeTask", OPERATION_PROJECT_PLAN),
	ROUTE("DELETE", TASK, "deleteTask", OPERATION_PROJECT_PLAN, .parameter = "task_key", .argument = "remove"),
	ROUTE("POST", TASK "/verify", "verifyTask", OPERATION_PROJECT_VERIFY),
	ROUTE("POST", PROJECT "/verify", "verifyTasks", OPERATION_PROJECT_VERIFY),
	ROUTE("GET", PROJECT "/decisions", "listDecisions", OPERATION_PROJECT_DECISIONS),
	ROUTE("POST", PROJECT "/decision", "recordDecision", OPERATION_PROJECT_DECIDE),
	ROUTE("POST", PROJECT "/decision/answer", "answerDecision", OPERATION_PROJECT_ANSWER),
	ROUTE("GET", PROJECT "/conversation", "getConversation", OPERATION_PROJECT_LOG),
	ROUTE("POST", PROJECT "/conversation", "addToConversation", OPERATION_PROJECT_SAY),
	ROUTE("GET", PROJECT "/controller", "getController", OPERATION_PROJECT_CONTROLLER_SHOW),
	ROUTE("POST", PROJECT "/controller", "setController", OPERATION_PROJECT_CONTROLLER),
	ROUTE("GET", PROJECT "/missions", "listProjectMissions", OPERATION_MISSION_LS),
	ROUTE("PUT", PROJECT "/missions/{mission_id}", "linkMission", OPERATION_PROJECT_LINK),

	ROUTE("GET", "/api/missions", "listMissions", OPERATION_MISSION_LS),
	ROUTE("POST", "/api/missions", "startMission", OPERATION_MISSION_START),
	ROUTE("GET", MISSION, "getMission", OPERATION_MISSION_SHOW),
	ROUTE("DELETE", MISSION, "deleteMission", OPERATION_MISSION_RM),
	ROUTE("GET", MISSION "/logs", "getMissionLogs", OPERATION_MISSION_LOGS),
	ROUTE("GET", MISSION "/wait", "waitForMission", OPERATION_MISSION_WAIT),
	ROUTE("POST", MISSION "/message", "messageMission", OPERATION_MISSION_SEND),
	ROUTE("POST", MISSION "/cancel", "cancelMission", OPERATION_MISSION_CANCEL),
	ROUTE("POST", MISSION "/resume", "resumeMission", OPERATION_MISSION_RESUME),
#endif
	{ 0 },
};

/* clang-format on */

const Service rest_service = { .name = "projects and missions", .endpoints = endpoints };
