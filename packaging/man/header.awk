# Turns cxclient.h into entries: each function with its comment, and the comments that stand alone.

/^\/\*/, /\*\/$/ {
    sub(/ ?\*\/$/, "")
    sub(/^(\/\*| \*)/, "")
    if ($0 != "")
        gather($0)
    next
}
/^(CX_API|CX_INLINE) /, /[;{]$/ {
    sub(/^(CX_API|CX_INLINE| *) /, "")
    prototype = prototype $0 " "
    if (sub(/(;| \{) $/, ";", prototype)) {
        term(prototype)
        if (pending == "")
            print ""
        flush("\t")
        prototype = ""
    }
    next
}
/^$/ && match(pending, /^[A-Za-z]+($|[.:] )/) {
    heading = substr(pending, 1, RLENGTH)
    pending = substr(pending, RLENGTH + 1)
    sub(/[.:] /, "", heading)
    print "## " heading "\n"
}
/^$/ { flush("") }
{ pending = "" }
