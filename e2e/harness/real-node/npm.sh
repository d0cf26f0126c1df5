#!/bin/sh
# The npm command of the local base image; see buildah.ts.
exec node /npm/bin/npm-cli.js "$@"
