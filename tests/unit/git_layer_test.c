/* Git layers, mounted and used by the real git. */
#include "tests/unit/git_fixture.h"

#define FINGERPRINT "find . ../elsewhere -printf '%p %s %T@ %m\\n' | sort"
#define COMMIT "echo more >>two; git commit -qam more\n"

START_TEST(git_works_inside_and_the_checkout_is_untouched)
{
	begin_with_commit();
	outside("git gc -q;" COMMIT "echo x >>two; git stash -q; touch .git/index.lock .git/refs/heads/main.lock\n"
		"echo 1 >.git/gc.pid; mkfifo .git/pipe; printf '#!/bin/sh\ntouch .git/ran' >.git/hooks/pre-commit\n"
		"chmod +x .git/hooks/pre-commit; chmod 750 .;" FINGERPRINT " >../before");
	take_layer();
	ck_assert_uint_eq(warnings.count, 0);
	unit_shell("test \"$(find layer1/tree/.git/objects -type f)\" = layer1/tree/.git/objects/info/alternates &&"
		   "test $(stat -c %a layer1/tree) = 750 && test ! -e layer1/tree/.git/gc.pid &&"
		   "test $(stat -c %.9Y layer1/tree/.git/index) = $(stat -c %.9Y project/.git/index)");
	inside(CLEAN "test ! -e .git/pipe; test $(git config core.checkStat) = minimal; git stash pop -q;" COMMIT
		     "test -e .git/ran; git revert --no-edit HEAD >/dev/null; git gc -q --prune=now;"
		     "git worktree prune;" SOUND "test $(git rev-list --count HEAD) = 4");
	outside(FINGERPRINT " | diff ../before -");
}
END_TEST

START_TEST(credentials_stay_outside)
{
	begin_with_commit();
	outside("git init -q ../elsewhere/lib; (cd ../elsewhere/lib;" FIRST_COMMIT ")\n"
		"git submodule -q add ../elsewhere/lib lib; git config extensions.worktreeConfig true\n"
		"for at in . lib; do (cd $at\n"
		"  git remote add up https://me:HUSH@example.com/x.git\n"
		"  git config remote.up.pushurl 'https://HUSH@example.com/y.git?private_token=HUSH'\n"
		"  git config remote.ssh.url ssh://git:HUSH@example.com/z\n"
		"  git config url.https://HUSH@example.com/.insteadOf short:\n"
		"  git config http.https://example.com/.extraHeader 'X: HUSH'\n"
		"  git config credential.helper 'store --file=.git/vault'; git config github.token HUSH\n"
		"  git config commit.gpgSign true; git config branch.fix-token.remote up\n"
		"  git update-ref -m 'pull https://HUSH@example.com/x' refs/heads/token HEAD\n"
		") done\n"
		"git config --worktree http.extraheader HUSH; cp .git/config .git/config.bak\n"
		"echo HUSH >.git/vault; echo HUSH >.git/modules/lib/.git-credentials\n"
		"printf '[a]\nb=kept\npassword=HUSH\n' >.git/extra; git config include.path extra");
	take_layer();
	unit_shell("! grep -r HUSH layer1");
	inside("for at in . lib; do (cd $at\n"
	       "  test $(git config remote.up.url) = https://example.com/x.git\n"
	       "  test $(git config remote.ssh.url) = ssh://git@example.com/z\n"
	       "  test $(git config branch.fix-token.remote) = up; git rev-parse -q --verify token >/dev/null;" COMMIT
	       ") done; test $(git config a.b) = kept");
}
END_TEST

START_TEST(includes_keep_their_effect)
{
	begin_with_commit();
	outside("printf '[a]\nouter=1\n' >../elsewhere/outer; printf '[a]\nleak=1\n' >../elsewhere/leak\n"
		"printf '[a]\ninner=1\n[include]\npath=../elsewhere/leak\n' >.gitconfig\n"
		"git config include.path ../../elsewhere/outer; git config --add include.path ../.gitconfig\n"
		"git config includeIf.onbranch:other.path ../../elsewhere/leak\n"
		"echo .gitconfig >../elsewhere/ignore; git config core.excludesFile \"$TOP/elsewhere/ignore\"");
	take_layer();
	inside(CLEAN "test $(git config a.outer)$(git config a.inner)$(git config a.leak) = 11");
}
END_TEST

static const char *const arrangements[] = {
	/* a linked worktree, with a submodule */
	"git init -q ../elsewhere/main; cd ../elsewhere/main;" FIRST_COMMIT "git clone -q . ../lib\n"
	"git submodule -q add ../lib lib; git commit -qm lib; git worktree add -q ../../project -b side\n"
	"echo staged >only; git add only; cd ../../project; git submodule -q update --init",
	/* a worktree of a bare repository */
	"git init -q ../elsewhere/a; cd ../elsewhere/a;" FIRST_COMMIT
	"git clone -q --bare . ../bare; git -C ../bare worktree add -q ../../project main",
	/* a submodule of an outer repository */
	"git init -q --separate-git-dir ../elsewhere/modules;" FIRST_COMMIT "git config core.worktree ../../project",
	/* links */
	"git init -q;" FIRST_COMMIT "mv .git ../elsewhere/real; ln -s ../elsewhere/real .git",
	"git init -q;" FIRST_COMMIT
	"for name in refs objects config logs; do mv .git/$name ../elsewhere; ln -s ../../elsewhere/$name .git; done",
	/* a worktree and a repository within the checkout */
	"git init -q;" FIRST_COMMIT "echo lib >.git/info/exclude; git worktree add -q lib",
	"git init -q;" FIRST_COMMIT "echo lib >.git/info/exclude; git clone -q . lib",
	/* a chain of alternates */
	"git init -q ../elsewhere/a; (cd ../elsewhere/a;" FIRST_COMMIT "git clone -qs . ../b; cd ../b;" COMMIT
	"); git clone -qs ../elsewhere/b .",
	/* shallow, partial, sparse, split, SHA-256 */
	"git init -q ../elsewhere/a; (cd ../elsewhere/a;" FIRST_COMMIT COMMIT
	"); git clone -q --depth 1 \"file://$TOP/elsewhere/a\" .",
	"git init -q ../elsewhere/a; (cd ../elsewhere/a;" FIRST_COMMIT COMMIT "git config uploadpack.allowFilter 1\n"
	"); git clone -q --filter=blob:none \"file://$TOP/elsewhere/a\" .",
	"git init -q;" FIRST_COMMIT "git sparse-checkout set --cone --sparse-index none",
	"git init -q;" FIRST_COMMIT "git update-index --split-index",
	"git init -q --object-format=sha256;" FIRST_COMMIT,
	/* reftable, in a git that has it; else these two are plain cases */
	"git init -q --ref-format=reftable 2>/dev/null || git init -q;" FIRST_COMMIT,
	"cd ../elsewhere; git init -q --ref-format=reftable 2>/dev/null || git init -q;" FIRST_COMMIT
	"git worktree add -q ../project -b side",
};

static void check_arrangement(const char *script)
{
	GitHead now;
	GitHead kept;

	outside(script);
	outside("git symbolic-ref HEAD >../branch;" FINGERPRINT " >../before");
	take_layer();
	ck_assert_msg(warnings.count == 0, "%s", warnings.items[0]);
	_cleanup_(git_state_freep) GitState *state = git_state_open(layer, pool);
	ck_assert_msg(git_state_tracks(state, "src/one", &error) == 1, "%s: %s", script, error.message);
	ck_assert_int_eq(git_state_tracks(state, "only", &error), 0);
	assert_ok(git_state_head(state, "", &kept, &error), error);
	assert_ok(git_checkout_read_head(checkout, &now, &error), error);
	ck_assert_str_eq(kept.branch, now.branch);
	ck_assert_str_eq(kept.commit, now.commit);
	ck_assert_uint_ge(strlen(now.commit), 40);
	ck_assert_msg(inside_status(CLEAN "git symbolic-ref HEAD | cmp - ../branch\n"
					  "for at in . lib; do test -d $at || continue; (cd $at\n"
					  "test \"$(git rev-parse --show-toplevel)\" = \"$PWD\";" COMMIT
					  "git worktree prune; git gc -q;" SOUND ") done") == 0,
		      "git fails inside after: %s", script);
	outside(FINGERPRINT " | diff ../before -");
}

START_TEST(every_kind_of_repository_works_by_itself)
{
	begin();
	for (size_t i = 0; i < ARRAY_SIZE(arrangements); i++) {
		unit_shell("rm -rf project elsewhere pool; mkdir project elsewhere pool");
		check_arrangement(arrangements[i]);
	}
}
END_TEST

START_TEST(a_rebase_can_be_finished_inside)
{
	begin_with_commit();
	outside("git branch side;" COMMIT "git checkout -q side; echo other >two; git commit -qam other\n"
		"! git rebase main >/dev/null 2>&1");
	take_layer();
	inside("echo both >two; git add two; GIT_EDITOR=true git rebase --continue >/dev/null 2>&1\n"
	       "test $(git rev-list --count side) = 3");
}
END_TEST

START_TEST(a_link_into_the_project_is_not_followed)
{
	begin_with_commit();
	outside("echo HUSH >../elsewhere/key; ln -s ../elsewhere hooks; rm -r .git/hooks; ln -s ../hooks .git/hooks");
	take_layer();
	unit_shell("test -L layer1/tree/.git/hooks && ! grep -r HUSH layer1");
}
END_TEST

START_TEST(a_broken_repository_is_left_out_with_a_warning)
{
	begin_with_commit();
	outside("mkdir lost; echo 'gitdir: /nowhere' >lost/.git; git init -q bad; echo '[oops' >>bad/.git/config\n"
		"git init -q excluded; mkdir -p ../partial/lost ../partial/bad");
	GitSource source = find_source();
	write_layer(&source, "partial");
	_cleanup_(git_state_freep) GitState *state = git_state_open(layer, pool);
	ck_assert_uint_eq(git_state_repositories(state)->count, 1);
	ck_assert_uint_eq(warnings.count, 2);
	ck_assert_ptr_nonnull(strstr(warnings.items[0], "bad/.git/config:"));
	ck_assert_ptr_nonnull(strstr(warnings.items[1], "lost/.git"));
	unit_shell("test \"$(ls -A layer1/tree)\" = .git");
}
END_TEST

static void collect(void *directories, const char *directory)
{
	strlist_add(directories, directory);
}

START_TEST(the_digest_follows_what_is_copied)
{
	static const char *const changes[] = { "git branch a/b", "git config a.b c", "git tag v1", "git gc -q",
					       "echo x >>two; git add two" };
	_cleanup_(strlist_clear) StringList watched = { 0 };

	begin_with_commit();
	GitSource source = find_source();
	uint64_t digest = git_layer_digest(&source, collect, &watched);
	_cleanup_free_ char *heads = path_join(checkout, ".git/refs/heads");
	ck_assert(strlist_contains(&watched, heads));
	outside("touch .git/index.lock; echo x >>src/one; git log >/dev/null");
	ck_assert(git_layer_digest(&source, NULL, NULL) == digest);
	outside("rm .git/index.lock");
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		outside(changes[i]);
		uint64_t former = TAKE(digest, git_layer_digest(&source, NULL, NULL));
		ck_assert_msg(digest != former, "unnoticed: %s", changes[i]);
	}
}
END_TEST

START_TEST(only_what_changed_is_copied_and_no_program_runs)
{
	begin_with_commit();
	take_layer();
	outside("cp -p .git/refs/heads/main ../old;" COMMIT "touch -r ../old .git/refs/heads/main\n"
		"mkdir ../bin; printf '#!/bin/sh\n: >%s/ran' \"$TOP\" >../bin/git; chmod +x ../bin/git");
	GitSource source = find_source();
	_cleanup_free_ char *path = xstrdup(getenv("PATH"));
	_cleanup_free_ char *trap = path_absolute(checkout, "../bin");
	setenv("PATH", trap, 1);
	write_layer(&source, checkout);
	setenv("PATH", path, 1);
	unit_shell("set -e; test ! -e ran; for name in config HEAD info/exclude; do\n"
		   "test layer1/tree/.git/$name -ef layer2/tree/.git/$name; done\n"
		   "test ! layer2/tree/.git/index -ef project/.git/index\n"
		   "cmp layer2/tree/.git/refs/heads/main project/.git/refs/heads/main");
}
END_TEST

START_TEST(the_pool_keeps_objects_until_it_is_pruned)
{
	begin_with_commit();
	outside(COMMIT "git rev-parse HEAD >../doomed; git clone -q . gone; touch -d '1 hour ago' .git/objects/*");
	take_layer();
	outside("rm -rf gone; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now\n"
		"for i in $(seq 300); do echo $i >n$i; done; git add -A; git commit -qm many");
	GitSource source = find_source();
	write_layer(&source, checkout);
	inside(SOUND "git cat-file -e $(cat ../doomed)");
	assert_ok(git_pool_prune(&source, &error), error);
	mount_latest();
	inside(CLEAN SOUND "test $(ls ../pool | wc -l) = 1; ! git cat-file -e $(cat ../doomed)");
}
END_TEST

START_TEST(objects_are_copied_across_file_systems)
{
	char other[] = "/dev/shm/ephrun-unit.XXXXXX";

	begin_with_commit();
	outside("git gc -q;" COMMIT);
	ck_assert_ptr_nonnull(mkdtemp(other));
	ck_assert_int_eq(rmdir("pool"), 0);
	ck_assert_int_eq(symlink(other, "pool"), 0);
	take_layer();
	int status = inside_status(CLEAN SOUND);
	ck_assert_int_eq(remove_tree(AT_FDCWD, other), 0);
	ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(lfs_objects_come_through_the_pool)
{
	begin_with_commit();
	if (shell_status("", "git lfs version >/dev/null 2>&1") != 0) {
		fprintf(stderr, "skipped lfs_objects_come_through_the_pool: git-lfs is not installed\n");
		return;
	}
	outside("git lfs install --local >/dev/null; git lfs track big >/dev/null; echo content >big\n"
		"git add -A; git commit -qm big");
	take_layer();
	unit_shell("test ! -e layer1/tree/.git/lfs");
	inside(CLEAN "rm big; git checkout -q big; grep -qx content big");
}
END_TEST

START_TEST(every_ref_has_its_objects_while_git_commits_and_repacks)
{
	begin_with_commit();
	GitSource source = find_source();
	pid_t busy = fork();
	if (busy == 0)
		_exit(shell_status("cd project", "for i in $(seq 25); do echo $i >f$i; git add -A; git commit -qm $i\n"
						 "git branch b$i; git pack-refs --all; git repack -adq; done"));
	int status = 0;
	do {
		unit_shell("rm -rf pool; mkdir pool");
		write_layer(&source, checkout);
		setenv("LAYER", layer, 1);
		unit_shell(
			"export GIT_DIR=\"$LAYER/tree/.git\" GIT_OBJECT_DIRECTORY=\"$(echo \"$TOP\"/pool/*/objects)\"\n"
			"git rev-list --quiet --objects --all --indexed-objects main");
	} while (waitpid(busy, &status, WNOHANG) == 0);
	ck_assert_int_eq(status, 0);
}
END_TEST

UNIT_MAIN("git layer", git_works_inside_and_the_checkout_is_untouched, credentials_stay_outside,
	  includes_keep_their_effect, every_kind_of_repository_works_by_itself, a_rebase_can_be_finished_inside,
	  a_link_into_the_project_is_not_followed, a_broken_repository_is_left_out_with_a_warning,
	  the_digest_follows_what_is_copied, only_what_changed_is_copied_and_no_program_runs,
	  the_pool_keeps_objects_until_it_is_pruned, objects_are_copied_across_file_systems,
	  lfs_objects_come_through_the_pool, every_ref_has_its_objects_while_git_commits_and_repacks)
