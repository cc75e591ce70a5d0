"""What `cmake --install` puts in a prefix works from there, and its man pages miss nothing."""

import re
import shlex

import pytest

from harness import BUILD, ROOT
from programs import output_of, run_program, symbols_of

EXAMPLE = ROOT / "client" / "examples" / "demo.c"


def install(prefix, **variables):
    output_of("cmake", "--install", BUILD, "--prefix", prefix, **variables)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "my prefix"
    install(folder)
    return folder


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.rglob("libcxclient.so")
    return path


@pytest.fixture(scope="module")
def sanitizer_flags(library):
    """A sanitized library loads only into a sanitized program."""
    return ["-fsanitize=address"] if "libasan" in output_of("readelf", "-d", library) else []


def serve(prefix, *command, **variables):
    return output_of(prefix / "bin/cxd", "--device", "cpu", "--", *command, **variables)


def test_the_programs_run_from_the_prefix(prefix, library):
    assert serve(prefix, prefix / "bin/cxctl", "fetch", "arange(3) * 2").split() == ["0", "2", "4"]
    loaded = re.search(r"libcxclient.so.1 => (.*) \(", output_of("ldd", prefix / "bin/cxctl"))
    assert library.samefile(loaded[1])


def test_the_daemon_looks_for_modules_where_they_are_installed(prefix):
    """glibc's loader names the file that is asked for, whether or not there is a driver."""
    done = run_program(prefix / "bin/cxd", "--", "true", socket="", variables={"LD_DEBUG": "files"})
    module = prefix / "lib/cxd/cuda.so"
    assert f"file={module} " in done.stderr
    assert module.exists() == (BUILD / "lib/cxd/cuda.so").exists()


def declared_functions(prefix):
    header = (prefix / "include/cxclient.h").read_text()
    return set(re.findall(r"^CX_(?:API|INLINE) .*?(\w+)\(", header, re.M))


def test_the_library_exports_its_header_and_no_more(prefix, library):
    assert "soname: [libcxclient.so.1]" in output_of("readelf", "-d", library)
    symbols = symbols_of(library)
    functions = {f"{name}@@CXCLIENT_1" for name in declared_functions(prefix)}
    assert set(symbols) == functions | {"CXCLIENT_1"}


def test_a_program_builds_with_pkg_config(prefix, library, sanitizer_flags, tmp_path):
    folder = str(library.parent / "pkgconfig")
    flags = output_of("pkg-config", "--cflags", "--libs", "cxclient", PKG_CONFIG_LIBDIR=folder)
    output_of("cc", EXAMPLE, "-o", tmp_path / "demo", *shlex.split(flags), *sanitizer_flags)
    assert serve(prefix, tmp_path / "demo", LD_LIBRARY_PATH=str(library.parent))


@pytest.mark.slow
def test_a_program_builds_with_find_package(prefix, sanitizer_flags, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(demo C)
        find_package(cxclient 0.1 REQUIRED)
        add_executable(demo "{EXAMPLE}")
        target_link_libraries(demo cxclient::cxclient)
    """)
    options = ["-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    output_of("cmake", "-S", tmp_path, "-B", tmp_path, *options, CFLAGS=" ".join(sanitizer_flags))
    output_of("cmake", "--build", tmp_path)
    assert serve(prefix, tmp_path / "demo")


@pytest.mark.parametrize(("chosen", "config"), [("/usr", "/etc"), ("/usr/local", "/usr/local/etc")])
def test_the_unit_names_the_installed_files(chosen, config, tmp_path):
    install(chosen, DESTDIR=str(tmp_path))
    unit = (tmp_path / f".{chosen}/lib/systemd/system/cxd.service").read_text()
    program, flag, file = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.M)[1])
    assert (program, flag, file) == (f"{chosen}/bin/cxd", "--config", f"{config}/cxd/cxd.conf")
    output_of(tmp_path / f".{program}", flag, tmp_path / f".{file}", "--device=cpu", "--", "true")


def test_a_second_install_keeps_the_settings(tmp_path):
    install(tmp_path)
    config = tmp_path / "etc/cxd/cxd.conf"
    config.write_text("memory = 1G\n")
    install(tmp_path)
    assert config.read_text() == "memory = 1G\n"


def test_the_completions_have_the_names_that_shells_look_for(prefix):
    script = prefix / "share/bash-completion/completions/cxctl"
    assert output_of("bash", "-c", 'source "$0" && complete -p cxctl', script).endswith(" cxctl\n")
    assert (prefix / "share/zsh/site-functions/_cxctl").read_text().startswith("#compdef cxctl")


def page(prefix, name):
    """The roff source, less its escapes for hyphens and the ends of sentences."""
    text = (prefix / f"share/man/man{name[-1]}/{name}").read_text()
    return text.replace("\\-", "-").replace("\\&", "")


def terms(text):
    """The first word of each bold line."""
    return set(re.findall(r"^\\fB([-\w]+)", text, re.M))


def test_the_daemons_page_has_every_flag(prefix):
    source = (ROOT / "daemon/service/flags.c").read_text()
    flags = set(re.findall(r'\{"([-a-z]+)", \w+_argument', source))
    assert "config" in flags
    assert {f"--{flag}" for flag in flags} <= terms(page(prefix, "cxd.8"))


def test_the_settings_page_has_every_key(prefix):
    source = (ROOT / "daemon/service/settings.c").read_text()
    keys = set(re.findall(r"^ +X\((\w+),", source, re.M))
    assert "module_dir" in keys
    assert keys <= terms(page(prefix, "cxd.conf.5")), "configs/cxd.conf lacks a key"


def test_cxctls_page_has_every_command_and_option(prefix):
    source = (ROOT / "client/cxctl/command_table.c").read_text()
    commands = set(re.findall(r'^    \{"([-a-z]+)", ', source, re.M))
    options = set(re.findall(r'\[OPTION_\w+\] =\s+\{"([-a-z]+)"', source))
    assert "scatter" in commands
    assert "dtype" in options
    text = page(prefix, "cxctl.1")
    assert commands == set(re.findall(r"^\.SS cxctl (\S+)", text, re.M))
    assert options <= set(re.findall(r"\\fB(?:cxctl )?--([-a-z]+)", text))


def test_the_librarys_page_has_every_function(prefix):
    described = set(re.findall(r"^\\fB.*?(cx_\w+)\(", page(prefix, "libcxclient.3"), re.M))
    assert declared_functions(prefix) <= described
