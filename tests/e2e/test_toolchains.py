"""A tool on PATH runs inside as it does outside, and the tokens beside it stay hidden."""

import pytest

from harness import CHECKOUT, boxes, missing, needs, ok

INSTALLED = CHECKOUT / "build/toolchains"
both = boxes("jail", "reduced")
LIBRARY = 'const char* word(void) { return "linked"; }'
PROGRAM = "#include <stdio.h>\nconst char* word(void); int main() { puts(word()); }"


def is_same_inside(box, script, *entries, hidden=()):
    box.env["PATH"] = ":".join([*(str(box.home / entry) for entry in entries), box.env["PATH"]])
    secrets = [box.write(box.home / path, "dummy") for path in hidden]
    outside = box.sh(script)
    assert outside and ok(box.inside(script)) == outside
    for secret in secrets:
        box.stops(f"grep dummy {secret}")


def install(op, *programs):
    needs("downloaded toolchains")
    if not INSTALLED.exists():
        missing("the toolchains")
    op.sh(f"mkdir -p ~/.local/bin; cp {' '.join(str(INSTALLED / program) for program in programs)} ~/.local/bin")
    op.env["PATH"] = f"{op.home}/.local/bin:{op.env['PATH']}"


def build_linked(op, library, program, search):
    op.write("word.c", LIBRARY), op.write("main.c", PROGRAM)
    op.sh(f"""cd; mkdir -p {library} $(dirname {program}); cc -shared -fPIC {op.top}/word.c -o {library}/libword.so
              cc {op.top}/main.c -L {library} -lword {search} -o {program}""")


@both
def test_homebrews_layout_with_a_keg_that_has_only_a_library(box):
    build_linked(box, "brew/Cellar/word/1/lib", "brew/Cellar/tool/1/bin/tool", "-Wl,-rpath,$HOME/brew/opt/word/lib")
    box.sh("cd ~/brew; mkdir bin opt; ln -s ../Cellar/tool/1/bin/tool bin; ln -s ../Cellar/word/1 opt/word")
    is_same_inside(box, "tool", "brew/bin", hidden=["brew/etc/homebrew/brew.env", "brew/var/database/password"])


@both
@pytest.mark.parametrize("search", ["-Wl,-rpath,'$ORIGIN/../project/build'", ""], ids=["runpath", "variable"])
def test_a_program_gets_its_libraries_and_nothing_beside_them(box, search):
    build_linked(box, "project/build", "tools/tool", search)
    box.env["LD_LIBRARY_PATH"] = "" if search else box.home / "project/build"
    is_same_inside(box, "tool", "tools", hidden=["project/build/token"])


@both
def test_a_script_gets_its_interpreter_the_program_that_it_wraps_and_its_data(box):
    box.sh("mkdir -p ~/shells/bin; cp /bin/dash ~/shells/bin/own-shell")
    box.write(
        "home/apps/kit/bin/kit", f"#!{box.home}/shells/bin/own-shell\ncat ${{0%/*}}/../share/kit-1.2/data\n", 0o755
    )
    box.write("home/apps/kit/share/kit-1.2/data", "data\n")
    box.write(
        "home/.local/bin/wrapper",
        '#!/bin/sh\nexec "$HOME/apps/kit/bin/kit" "$@"\n'.replace("$HOME", str(box.home)),
        0o755,
    )
    is_same_inside(box, "wrapper", ".local/bin", hidden=[".local/share/wrapper/token", "apps/kit/config/token"])


@both
def test_links_do_not_widen_what_is_shown(box):
    token, notes = box.write("data/share/tool/token", "dummy"), box.write("home/notes/tool/private", "dummy")
    for prefix in ("data", "home/earlier"):
        box.write(f"{prefix}/bin/tool", "#!/bin/sh\necho ran\n", 0o755)
    box.sh(f"cd; ln -s {box.top}/data .local; ln -s ~/notes earlier/lib; ln -s ~/notes earlier/share")
    box.env["LD_LIBRARY_PATH"] = box.home / "earlier/lib"
    is_same_inside(box, "tool", ".local/bin", "earlier/bin", hidden=[token, notes])


@pytest.mark.slow
@both
def test_sdkmans_layout_with_the_real_maven_and_java(box):
    install(box, "tools/bin/uv")
    maven, jvm = ".sdkman/candidates/maven", INSTALLED / "java/lib/jvm"
    box.sh(f"mkdir -p ~/{maven}; cd ~/{maven}; cp -rL {INSTALLED}/java/opt/maven 3; ln -s 3 current")
    box.env["JAVA_HOME"] = jvm
    is_same_inside(box, "mvn -o --version", f"{maven}/current/bin")
    settings = box.write(
        f"home/{maven}/3/conf/settings.xml",
        "<settings><servers><server><password>dummy</password></server></servers></settings>",
    )
    assert "stays outside" in box.fails(f"grep dummy {settings}").stderr


@both
def test_asdfs_layout_finds_the_global_and_the_parents_version(box):
    find = 'for folder in "$PWD/.." "$HOME"; do version=$(grep -s "^$1 " "$folder/.tool-versions") && break; done'
    box.write(
        "home/.asdf/bin/asdf",
        f'#!/bin/sh\n{find}\nexec "${{ASDF_DATA_DIR:-$HOME/.asdf}}/installs/${{version#* }}/run"\n',
        0o755,
    )
    for name, place in (("one", "home"), ("two", "home/code")):
        box.write(f"home/.asdf/shims/{name}", f"#!/bin/sh\nexec asdf {name}\n", 0o755)
        box.write(f"home/.asdf/installs/{name}-1/run", f"#!/bin/sh\necho {name}\n", 0o755)
        box.write(f"{place}/.tool-versions", f"{name} {name}-1\n")
    box.ws = box.folder("home/code/app")
    is_same_inside(box, "one; two", ".asdf/shims", ".asdf/bin")


@both
def test_nixs_profile_links_and_variables(box):
    build_linked(box, "store/word/lib", "store/tool/bin/tool", "-Wl,-rpath,$HOME/store/word/lib")
    box.sh("""cd; mkdir -p .local/state/nix/profiles store/env/bin; ln -s ~/store/tool/bin/tool store/env/bin
              ln -s ~/store/env .local/state/nix/profiles/profile
              ln -s .local/state/nix/profiles/profile .nix-profile""")
    box.env.update(NIX_CFLAGS_COMPILE="-isystem x", NIX_CONFIG="access-tokens = dummy")
    is_same_inside(box, "tool; echo $NIX_CFLAGS_COMPILE", ".nix-profile/bin", hidden=[".config/nix/netrc"])
    box.stops("printenv NIX_CONFIG")


@both
def test_the_real_mise(box):
    install(box, "tools/bin/mise")
    box.env["MISE_OFFLINE"] = "1"
    for version in ("1.0.0", "2.0.0"):
        box.write(f"home/.local/share/mise/installs/node/{version}/bin/node", f"#!/bin/sh\necho {version}\n", 0o755)
    box.write(
        "home/.config/mise/config.toml", '[tools]\nnode = "1.0.0"\n[env]\nGITHUB_TOKEN = "dummy-token-0123456789"\n'
    )
    box.write("home/ws/project/mise.toml", '[tools]\nnode = "2.0.0"\n[env]\nA = "b"\n')
    box.sh("mise reshim; mise trust project/mise.toml")
    is_same_inside(box, "node; cd project; node", ".local/share/mise/shims", hidden=[".config/mise/github_tokens.toml"])
    box.stops("mise env | grep dummy")


@both
def test_the_real_fnm(box):
    install(box, "tools/bin/fnm")
    box.write("home/.local/share/fnm/node-versions/v1.0.0/installation/bin/node", "#!/bin/sh\necho from fnm\n", 0o755)
    box.env["XDG_RUNTIME_DIR"] = box.folder("runtime")
    path = box.sh('fnm default 1.0.0; eval "$(fnm env --shell bash)"; echo $PATH')
    is_same_inside(
        box, "node", path.split(":")[0], hidden=[".local/share/fnm/node-versions/v1.0.0/installation/etc/npmrc"]
    )


@pytest.mark.slow
@both
@pytest.mark.parametrize("manager", ["pnpm", "bun"])
def test_a_global_package_of_the_real_pnpm_and_bun(box, manager):
    box.use_real_clis()
    box.write("package/package.json", '{"name": "hello", "version": "1.0.0", "bin": {"hello": "hello.js"}}')
    box.write("package/hello.js", "#!/usr/bin/env node\nconsole.log('hello')\n", 0o755)
    entry = ".local/share/pnpm" if manager == "pnpm" else ".bun/bin"
    env = {
        "PNPM_HOME": box.home / entry,
        "PATH": f"{box.home / entry}:{INSTALLED}/npm/node_modules/.bin:{box.env['PATH']}",
    }
    box.sh(f"tar czf hello.tgz package; {manager} add -g $PWD/hello.tgz", cwd=box.top, env=env)
    is_same_inside(box, "hello", entry, hidden=[".config/pnpm/auth.ini"])


@pytest.mark.slow
@both
def test_a_tool_of_the_real_uv(box):
    install(box, "tools/bin/uv")
    box.write("wheel/hello.py", "def main():\n    print('hello')\n")
    box.write("wheel/hello-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: hello\nVersion: 1\n")
    box.write("wheel/hello-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    box.write("wheel/hello-1.dist-info/entry_points.txt", "[console_scripts]\nhello = hello:main\n")
    box.write("wheel/hello-1.dist-info/RECORD", "")
    box.sh("python3 -m zipfile -c hello-1-py3-none-any.whl *; uv tool install --offline ./*.whl", cwd=box.top / "wheel")
    is_same_inside(box, "hello", hidden=[".local/share/uv/credentials/credentials.toml"])


@both
def test_a_real_conda_environment(box):
    install(box, "tools/bin/uv")
    is_same_inside(box, "git --version; git config user.name", INSTALLED / "git/bin")
