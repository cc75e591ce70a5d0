cxd(8)

# NAME

cxd - keep complex arrays resident on GPUs, and compute on them for clients

# SYNOPSIS

*cxd* [_OPTION_]... [*--* _COMMAND_...]

# DESCRIPTION

cxd owns a machine's GPUs, or its CPU, and serves msgpack-RPC on a Unix socket.
Clients allocate, scatter into, compute on, convert and fetch arrays. It runs in
the foreground.

With a _COMMAND_, cxd serves a private socket, runs the command with
*CXD_SOCKET* set, and exits with its status.

# OPTIONS

@ENTRIES@

# THE SERVICE

*cxd.socket* starts *cxd.service* for the first client. Named arrays outlast a
crash, an upgrade and *systemctl restart cxd*. Only durable arrays outlast
*systemctl stop cxd* or a reboot. *journalctl -u cxd* shows the log.

For a daemon of your own, run *systemctl --user enable --now cxd.socket*.

# SIGNALS

*SIGTERM*, *SIGINT*
	Cancel reads, go on with writes for *stop_seconds*, save the durable
	arrays, and exit.

*SIGHUP*
	Read the limits from the *--config* file again.

# EXIT STATUS

0 after a signal to stop, 1 if a socket or a device could not be had or was
lost, or the stop cancelled a write or could not save an array, and 2 for a wrong flag or setting.

# FILES

_/run/cxd/cxd.sock_
	The system's socket, open to every user.

_$XDG_RUNTIME_DIR/cxd.sock_
	A user's own socket, which clients try first.

_/var/lib/cxd_, _/var/cache/cxd_
	The service's durable arrays, and its compiled kernels.

# SEE ALSO

*cxctl*(1), *libcxclient*(3), *cxd.conf*(5)
