#!/bin/sh
# Prints where a library came from, and its terms.
set -eu
echo "An unchanged copy of $1."
package=$(dpkg-query --search "*${1#/usr}" 2>/dev/null | sed -n '1s/:.*//p')
if [ -z "$package" ]; then
    echo "It is from no Debian package: add its terms before you pass this wheel on."
    exit
fi
# shellcheck disable=SC2016
dpkg-query --show --showformat='Its source is the package ${source:Package} ${source:Version}.\n\n' "$package"
cat "/usr/share/doc/$package/copyright"
