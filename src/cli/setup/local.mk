libcli_a_SOURCES += \
	src/cli/setup/command.c \
	src/cli/setup/dotfile.c src/cli/setup/dotfile.h \
	src/cli/setup/hosts.c src/cli/setup/hosts.h \
	src/cli/setup/install.c src/cli/setup/install.h

# The skill is built in, so that it always matches the program and a moved prefix cannot lose it.
nodist_libcli_a_SOURCES = skill_text.c
CLEANFILES += skill_text.c
skill_text.c: $(srcdir)/contrib/skill/SKILL.md
	$(AM_V_GEN){ echo 'const unsigned char skill_text[] = {'; \
		od -An -v -tu1 $(srcdir)/contrib/skill/SKILL.md | sed 's/[0-9][0-9]*/&,/g'; echo '0 };'; } >$@.new && mv $@.new $@
