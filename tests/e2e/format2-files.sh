# shellcheck shell=bash
# Makes, in the current directory, the files that belong to format2-records.sql.
umask 022
mkdir objects saved trash
mkdir -p layers/1/tree
printf 'one\n' >layers/1/tree/a
printf 'two\n' >layers/1/tree/b
printf 'three\n' >layers/1/tree/c
mkdir -p layers/2/before
printf 'one\n' >layers/2/before/0
mkdir -p layers/2/tree
printf 'one\napplied\n' >layers/2/tree/a
mkdir -p layers/3/before
printf 'two\n' >layers/3/before/0
printf 'three\n' >layers/3/before/1
mkdir -p layers/3/tree
printf 'two\nwaiting\n' >layers/3/tree/b
mknod layers/3/tree/c c 0 0
mkdir -p layers/4 && ln -s 5: layers/4/owner
mkdir -p layers/4/tree
mknod layers/4/tree/a c 0 0
printf 'shared\n' >layers/4/tree/shared
mkdir -p sessions/2/upper
printf 'one\napplied\n' >sessions/2/upper/a
mkdir -p sessions/4/upper
printf 'two\nwaiting\n' >sessions/4/upper/b
mknod sessions/4/upper/c c 0 0
mkdir -p sessions/5/upper
printf 'live\n' >sessions/5/upper/live
mkdir -p sessions/6/upper
printf 'closed\n' >sessions/6/upper/closed
mkdir -p sessions/9/upper
printf 'fork\n' >sessions/9/upper/fork
