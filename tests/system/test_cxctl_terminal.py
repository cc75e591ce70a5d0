"""What cxctl does for a person at a terminal: suggestions, completion and progress."""

import re
import select
import subprocess

import pytest

from harness import DEVICE, ROOT, START_TIMEOUT
from terminals import in_terminal

COMPLETIONS = ROOT / "packaging/completions"


@pytest.mark.parametrize(
    ("line", "status", "meant"),
    [
        ("fecth 1", 2, "fetch"),
        ("check", 2, "checkpoint"),
        ("frobnicate", 2, None),
        ("alloc a 3 --dtpye=bool", 2, "--dtype"),
        ("list --dtpye=bool", 2, None),
        ("fetch 1+gird", 1, "grid"),
        ("free Grid2", 1, "grid2"),
        ("fetch x x=grd", 1, "grid"),
        ("fetch y", 1, None),
    ],
)
def test_did_you_mean(cxctl, client, line, status, meant):
    client.eval("grid = 1; grid2 = 2; x = 3")
    found = re.findall(r"did you mean '(.*)'\?", cxctl.fails(status, *line.split()))
    assert found == ([meant] if meant else [])


def test_completion_knows_all_that_help_does(cxctl):
    def offered(line):
        return [row.split("\t")[0] for row in cxctl("__complete", line).splitlines()[2:]]

    commands = re.findall(r"^  (\w+)", cxctl("--help").split("\n\n")[1], re.MULTILINE)
    assert offered("cxctl ") == commands
    for command in commands:
        text = cxctl(command, "--help")
        assert f"Example:\n  cxctl {command}" in text
        options = re.findall(r"^  (--\S+)", text, re.MULTILINE)
        assert offered(f"cxctl {command} --") == [*options, "--help", "--version"]
    assert all(name in cxctl("put", "--help") for name in offered("cxctl put --format "))
    assert offered("cxctl --socket absent free ") == offered("cxctl nonsense ") == []


# Ctrl-T prints the line as it stands, and empties it.
SHELLS = {
    "bash --norc": f"""source '{COMPLETIONS}/cxctl.bash'
        show() {{ echo "<<$READLINE_LINE>>"; READLINE_LINE=; }}; bind -x '"\\C-t": show'""",
    "zsh -f": f"""fpath=('{COMPLETIONS}' $fpath); autoload compinit; compinit -u -D; bindkey -e
        show() {{ print -r "<<$BUFFER>>"; BUFFER= }}; zle -N show; bindkey '^T' show""",
}
COMPLETED = {
    "sca": "scatter ",
    "scatter mu": "scatter mul ",
    "alloc a 3 --dur": "alloc a 3 --durable ",
    "alloc a 3 --dtype bo": "alloc a 3 --dtype bool ",
    "alloc a 3 --layout=ti": "alloc a 3 --layout=tiled:32 ",
    f"alloc a 3 --device {DEVICE[:2]}": f"alloc a 3 --device {DEVICE} ",
    "fetch a --format sig": "fetch a --format sigmf ",
    "free weights gr": "free weights grid ",
    "fetch 2*wei": "fetch 2*weights",
    "fetch 'abs(a) + wei": "fetch 'abs(a) + weights",
    "eval 'a = x' x=gr": "eval 'a = x' x=grid",
    "put grid ks": "put grid kspace.npy ",
    "put grid my": "put grid my\\ scans/",
    "fetch x x=@ks": "fetch x x=@kspace.npy ",
    "fetch x x=@my": "fetch x x=@my\\ scans/",
    "fetch x x=@my\\ scans/o": "fetch x x=@my\\ scans/one.npy ",
    "free ks": "free ks",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_a_shell(daemon, client, tmp_path, shell):
    client.eval("grid = 1; weights = 2")
    (tmp_path / "my scans").mkdir()
    for name in ("kspace.npy", "my scans/one.npy"):
        (tmp_path / name).touch()
    (tmp_path / "setup").write_text(SHELLS[shell] + "\nPS1='ready>'")
    with in_terminal(daemon, tmp_path, *shell.split()) as (terminal, _):
        terminal.type("source ./setup\n")
        terminal.wait_for("ready>")
        completed = {}
        for typed in COMPLETED:
            terminal.type(f"cxctl {typed}\t\x14")
            completed[typed] = terminal.wait_for("<<cxctl (.*)>>")[1]
    # Whether a word's quote is closed, and a space added, is each shell's own habit.
    assert {typed: line.replace("\\*", "*").rstrip("' ") for typed, line in completed.items()} == {
        typed: line.rstrip() for typed, line in COMPLETED.items()
    }


def test_progress_shows_and_goes(daemon, client, tmp_path):
    words = ["cxctl", "put", "a", "-", "--format", "raw", "--dtype", "bool"]
    with in_terminal(daemon, tmp_path, *words, stdin=subprocess.PIPE) as (terminal, put):
        sent = 0
        while not select.select([terminal.descriptor], [], [], 0.05)[0]:
            sent += put.stdin.write(bytes(1 << 16))
        terminal.wait_for(r"\rstandard input  [\d.]+[KM]\x1b\[K")
        put.stdin.close()
        terminal.wait_for(r"\r\x1b\[K")
        assert put.wait(START_TIMEOUT) == 0
    assert client.fetch("a.size") == sent
