console_files = \
	src/http/console/web/core/api.js \
	src/http/console/web/core/dom.js \
	src/http/console/web/core/format.js \
	src/http/console/web/core/links.js \
	src/http/console/web/core/live.js \
	src/http/console/web/core/logs.js \
	src/http/console/web/core/patch.js \
	src/http/console/web/core/sandboxes.js \
	src/http/console/web/core/stored.js \
	src/http/console/web/core/stream.js \
	src/http/console/web/core/survey.js \
	src/http/console/web/core/text.js \
	src/http/console/web/core/token.js \
	src/http/console/web/icon.svg \
	src/http/console/web/index.html \
	src/http/console/web/keys.js \
	src/http/console/web/main.js \
	src/http/console/web/pages/apply.js \
	src/http/console/web/pages/blame.js \
	src/http/console/web/pages/board.js \
	src/http/console/web/pages/conversation.js \
	src/http/console/web/pages/files.js \
	src/http/console/web/pages/grant.js \
	src/http/console/web/pages/history.js \
	src/http/console/web/pages/layers.js \
	src/http/console/web/pages/mission.js \
	src/http/console/web/pages/needs.js \
	src/http/console/web/pages/network.js \
	src/http/console/web/pages/project.js \
	src/http/console/web/pages/review.js \
	src/http/console/web/pages/revision.js \
	src/http/console/web/pages/session.js \
	src/http/console/web/pages/sessions.js \
	src/http/console/web/pages/sign_in.js \
	src/http/console/web/parts/actions.js \
	src/http/console/web/parts/basics.js \
	src/http/console/web/parts/code.js \
	src/http/console/web/parts/conflicts.js \
	src/http/console/web/parts/dialog.js \
	src/http/console/web/parts/diff.js \
	src/http/console/web/parts/failure.js \
	src/http/console/web/parts/graph.js \
	src/http/console/web/parts/icons.js \
	src/http/console/web/parts/launch.js \
	src/http/console/web/parts/missions.js \
	src/http/console/web/parts/network.js \
	src/http/console/web/parts/output.js \
	src/http/console/web/parts/previews.js \
	src/http/console/web/parts/reviewed.js \
	src/http/console/web/parts/session.js \
	src/http/console/web/parts/toasts.js \
	src/http/console/web/parts/transcript.js \
	src/http/console/web/routes.js \
	src/http/console/web/shell.js \
	src/http/console/web/styles/base.css \
	src/http/console/web/styles/code.css \
	src/http/console/web/styles/pages.css \
	src/http/console/web/styles/parts.css \
	src/http/console/web/styles/shell.css

ephrun_httpd_SOURCES += src/http/console/assets.h src/http/console/service.c
nodist_ephrun_httpd_SOURCES = console_assets.c
CLEANFILES += console_assets.c
console_assets.c: src/http/console/embed.sh $(console_files) Makefile
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) src/http/console/embed.sh $(console_files)) >$@.new && mv $@.new $@

EXTRA_DIST += $(console_files) docs/console.md docs/console.png tests/console \
	src/http/console/api.d.ts src/http/console/console.d.ts src/http/console/embed.sh src/http/console/tsconfig.json
