#!/bin/sh
# embed.sh FILE...: prints the C source of console_assets, which names each file by its path beneath web/.
set -eu

echo '#include "src/http/console/assets.h"'
echo 'const Asset console_assets[] = {'
for file; do
	size=$(wc -c <"$file")
	echo "{ \"${file##*/web/}\", (const unsigned char[]){"
	od -An -v -tu1 "$file" | sed 's/  *\([0-9][0-9]*\)/\1,/g'
	echo "}, $size },"
done
echo '{ 0 } };'
