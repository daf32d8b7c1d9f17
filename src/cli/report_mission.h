/* Missions and their events, told to people. */
#pragma once

#include "src/base/text.h"
#include "src/cli/report.h"

void report_mission(Report *report, const Json *result);
void report_mission_started(Report *report, const Json *result);
void report_mission_status(Report *report, const Json *result);
void report_mission_removed(Report *report, const Json *result);
void report_mission_list(Report *report, const Json *result);
void report_mission_events(Report *report, const Json *result);

/* By the `status` of @object. */
bool report_mission_is_underway(const Json *object);
/* Text of several lines, each after @indent. */
void report_paragraphs(Page *page, Style style, const char *indent, const char *text);
/* "$1.25" */
ShortText report_dollars(int64_t micros);

#define REPORT_LABEL "%-14s"
/* command_project.c: text of several lines, beside a label; nothing if it is "". */
void report_labelled(Page *page, const char *label, const char *text);
/* command_control.c: one such line. */
void report_controller_state(Report *report, const Json *controller);
