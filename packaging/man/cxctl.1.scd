cxctl(1)

# NAME

cxctl - work on the arrays that cxd keeps

# SYNOPSIS

*cxctl* _COMMAND_ [_OPTION_]...

*cxctl* [_COMMAND_] *--help*

*cxctl --version*

# DESCRIPTION

cxctl is the command line of *cxd*(8). An expression means what it means in
NumPy. Options may stand anywhere, and commands that write print nothing unless
given *--json*. Ctrl-C cancels a request, unless it is writing in place.

# COMMANDS

@ENTRIES@

# ENVIRONMENT

*CXD_SOCKET*
	The daemon's socket. Without it, cxctl tries _$XDG_RUNTIME_DIR/cxd.sock_,
	then _/run/cxd/cxd.sock_.

# EXIT STATUS

0 when done, 1 if refused or a file could not be read or written, 2 for wrong
usage, and 3 if no daemon was reached or it was lost.

# SEE ALSO

*libcxclient*(3), *cxd*(8)
