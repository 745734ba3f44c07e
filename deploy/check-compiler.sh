#!/bin/sh
# Fails unless the given command is GCC 16 or later. Clang passes, for the fuzzers.
"$@" -fsyntax-only -x c - <<'END'
#if !defined __clang__ && __GNUC__ < 16
#error "segd needs GCC 16 or later. If that is not the default compiler, name it with CC."
#endif
END
