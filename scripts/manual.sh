#!/bin/sh
# Prints a command's man page: its --help, with the prose of docs/man/COMMAND.1.scd before the options.
set -eu

prose=$1
name=$(basename "$prose" .1.scd)

"$2/$name" --help | awk -v prose="$prose" '
    function escape(text) {
        gsub(/[\\*_]/, "\\\\&", text)
        sub(/^[-.#|\[\]:]/, "\\\\&", text)
        return text
    }
    function end_section() {
        if (verbatim) print "```"
        if (section == "Usage:") { print ""; while ((getline line <prose) > 0) print line }
    }
    NR == 1 { print $1 "(1) \"PerfDB\"\n\n# NAME\n\n" escape($0); next }
    /^[A-Z][a-z ]*:$/ {
        end_section()
        section = $0
        verbatim = section == "Usage:" || section == "Examples:"
        print "\n# " (section == "Usage:" ? "SYNOPSIS" : toupper(substr($0, 1, length($0) - 1)))
        if (verbatim) print "\n```"
        next
    }
    NF == 0 { next }
    verbatim { sub(/^  /, ""); gsub(/\\/, "\\\\&"); print; next }
    /^  [^ ]/ {
        sub(/^  /, "")
        gap = index($0, "  ")
        print "\n*" escape(gap ? substr($0, 1, gap - 1) : $0) "*"
        $0 = gap ? substr($0, gap) : ""
    }
    NF > 0 { sub(/^ +/, ""); print "\t" escape($0) }
    END { end_section(); print "\n# SEE ALSO\n\n*perfdb*(7)" }
' | scdoc
