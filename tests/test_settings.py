"""The caller's settings are carried in less their credentials, and a run is told of those that it lacked."""
import base64
import json
import os
import shutil
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest

BUILD = ["--profile", "build"]
COMMIT = "git commit -q --allow-empty -m next"
IDENTITY = "[user]\nname = Zoë O'Neil\nemail = zoe@example.com\n"
AUTHOR = "git log -1 --format='%an <%ae>'"
MIRROR = "https://mirror.example.com"


def pem(label, text):
    return f"-----BEGIN {label}-----\n{base64.b64encode(text.encode()).decode()}\n-----END {label}-----\n"


def at_home(caller, files, mode=0o644):
    for name, content in files.items():
        (caller.home / name).parent.mkdir(parents=True, exist_ok=True)
        (caller.home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (caller.home / name).chmod(mode)
    caller.own()


def repository(caller, settings=""):
    at_home(caller, {".gitconfig": IDENTITY + settings})
    caller.shell("git init -q -b main")


def warnings(run):
    return [text for text in run.result.get("warnings", []) if "namespaces" not in text and "landlock" not in text]


def inside(caller, code, *options, **more):
    """The rules would refuse to read a file such as ~/.npmrc."""
    return caller(*BUILD, "--audit-only", *options, "-c", code, **more)


@pytest.mark.parametrize("profile, is_carried", [("dev", 1), ("build", 1), ("low", 1), ("medium", 0), ("task", 0)])
def test_the_profile_says_whether_settings_are_carried(jx, profile, is_carried):
    at_home(jx, {".gitconfig": IDENTITY})
    code = "git config user.email; echo $LANG $LC_TIME $EDITOR"
    variables = {"LANG": "C", "LC_TIME": "POSIX", "EDITOR": "ed -s"}
    answers = ["jailexec@localhost\nC.UTF-8\n", "zoe@example.com\nC POSIX ed -s\n"]
    assert jx("--profile", profile, "-c", code, env=variables).out == answers[is_carried]
    policy = jx.policy(f"[environment]\ncaller-settings = {'no' if is_carried else 'yes'}\n")
    assert jx("--profile", profile, "--policy", policy, "-c", code, env=variables).out == answers[not is_carried]


def test_git_commits_as_it_does_outside(both_modes):
    at_home(
        both_modes,
        {
            ".config/git/config": "[alias]\nci = commit\n[user]\nemail = early@example.com\n",
            ".config/git/ignore": "*.swp\r\n",
            "dotfiles/more": "[core]\nattributesFile = ~/dotfiles/types\n[filter \"up\"]\nclean = tr a-z A-Z\n",
            "dotfiles/types": "*.up filter=up\n",
            "dotfiles/work": "[user]\nemail = work@example.com\n",
            "dotfiles/other": "[user]\nname = Somebody Else\n",
        },
    )
    repository(
        both_modes,
        '[include]\npath = dotfiles/more\n[includeIf "gitdir:~/project/"]\npath = ~/dotfiles/work\n'
        '[includeIf "gitdir:elsewhere/"]\npath = ~/dotfiles/other\n',
    )
    for name in "a.up", "a.swp":
        both_modes.write(name, "text\n")
    code = f"git add .; git ci -qm first; {AUTHOR}; git ls-files; git show HEAD:a.up"
    run = both_modes(*BUILD, "--workspace-mode", "cow", "-c", code)
    assert (run.out, warnings(run)) == ("Zoë O'Neil <work@example.com>\na.up\nTEXT\n", [])
    assert both_modes.shell(code) == run.out


def test_masked_files_stay_ignored_beside_the_callers_own(jx):
    at_home(jx, {"ignored": "*.swp"})
    repository(jx, "[core]\nexcludesFile = ~/ignored\n")
    for name in ".env", "a.swp", "a.c":
        jx.write(name, "text")
    assert jx(*BUILD, "-c", "git add . && git ls-files").out == "a.c\n"


def test_gits_variables_choose_and_add_settings(jx):
    at_home(jx, {"chosen": "[user]\nname = Chosen\n", ".gitconfig": IDENTITY})
    variables = {"GIT_CONFIG_GLOBAL": str(jx.home / "chosen"), "EMAIL": "e@example.com", "GIT_CONFIG_COUNT": "1"}
    variables |= {"GIT_CONFIG_KEY_0": "url.https://A.example.com/.insteadOf", "GIT_CONFIG_VALUE_0": "a:"}
    code = "git var GIT_AUTHOR_IDENT | cut -d'>' -f1; git ls-remote --get-url a:b"
    assert jx(*BUILD, "-c", code, env=variables).out == "Chosen <e@example.com\nhttps://A.example.com/b\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_a_large_file_is_committed_as_a_pointer_or_the_result_says_why_not(jx):
    repository(jx)
    jx.shell("git lfs install; mkdir sub; cd sub; git lfs track '*.bin'; git add .; seq 999 >a.bin")
    code = f"git add sub/a.bin; {COMMIT}; git show HEAD:sub/a.bin | head -c7"
    run = jx("-c", code)
    assert run.out == "1\n2\n3\n4" and "filter.lfs" in warnings(run)[0]
    run = jx(*BUILD, "-c", code)
    assert (run.out, warnings(run)) == ("version", [])


def test_the_callers_hooks_run_without_the_secrets_beside_them(both_modes):
    hook = '#!/bin/sh\ncat "${0%/*}/words" "${0%/*}/.env" 2>/dev/null; exit 1\n'
    at_home(both_modes, {"hooks/pre-commit": hook, "hooks/words": "objection\n", "hooks/.env": "canary"}, 0o700)
    repository(both_modes, "[core]\nhooksPath = ~/hooks\n")
    run = inside(both_modes, COMMIT)
    assert (run.code, run.result["stderr"], warnings(run)) == (1, "objection\n", [])


@pytest.mark.parametrize("profile", ["build", "medium"])
def test_a_hook_that_did_not_run_is_named_with_a_flag_that_works(jx, profile):
    at_home(jx, {"hooks/pre-commit": "#!/bin/sh\necho objection; exit 1\n"}, 0o755)
    repository(jx)
    jx.shell("ln -s ~/hooks/pre-commit .git/hooks")
    run = jx("--raw", "--profile", profile, "-c", COMMIT)
    assert run.code == 0 and "did not run the hook pre-commit" in run.stderr and f"--ro {jx.home}/hooks " in run.stderr
    run = jx("--raw", "--profile", profile, "--ro", jx.home / "hooks", "-c", COMMIT)
    assert run.code == 1 and "objection" in run.stderr and "did not run" not in run.stderr


@pytest.mark.parametrize(
    "code, is_named",
    [
        (COMMIT, True),
        ("cd /; git -C $OLDPWD ci --allow-empty -qm next", True),
        (f"for n in {{1..210}}; do /bin/true; done; {COMMIT}", True),
        ("git status -s; git tag", False),
        (f"{COMMIT} --no-gpg-sign", False),
        (f"git checkout -qb draft/a; {COMMIT}", False),
        (f"cd /tmp; git init -q r; cd r; {COMMIT}", False),
    ],
)
def test_an_unsigned_commit_is_named_when_it_matters(jx, code, is_named):
    at_home(jx, {"drafts": "[commit]\ngpgSign = no\n"})
    repository(jx, '[commit]\ngpgSign\n[alias]\nci = commit\n[includeIf "onbranch:draft/"]\npath = drafts\n')
    run = jx("--raw", *BUILD, "-c", code)
    assert run.code == 0 and ("git signs nothing" in run.stderr if is_named else run.stderr == "")


def test_a_filter_that_the_jail_lacks_is_named(jx):
    at_home(jx, {"tools/strip": "#!/bin/sh\ntr -d x\n"}, 0o755)
    repository(jx, f'[filter "strip"]\nclean = {jx.home}/tools/strip\n[filter "unused"]\nclean = ~/tools/strip\n')
    jx.write(".gitattributes", "*.txt filter=strip\n")
    jx.write("a.txt", "axb")
    code = "git add --renormalize .; git add .; git show :a.txt"
    (warning,) = warnings(jx(*BUILD, "-c", code))
    assert "the filter strip" in warning and f"--ro {jx.home}/tools/strip " in warning
    run = jx(*BUILD, "--ro", jx.home / "tools/strip", "-c", code)
    assert (run.out, warnings(run)) == ("ab", [])


@pytest.mark.parametrize(
    "key, content, output",
    [
        ("include.path", "[user]\nname = Work\n", "Work\na.log\n"),
        ("includeIf.gitdir:project/.path", "[user]\nname = Work\n", "Work\na.log\n"),
        ("core.excludesFile", "*.log\n", "Zoë O'Neil\n"),
        ("core.attributesFile", "*.log text\n", "Zoë O'Neil\na.log\n"),
    ],
)
def test_a_hidden_file_that_the_repository_names_is_named_with_a_flag_that_works(jx, key, content, output):
    at_home(jx, {"named": content, "other": content})
    repository(jx)
    jx.shell(f"git config includeIf.onbranch:other.path '~/other'; git config {key} '~/named'; touch a.log")
    code = f"git add .; {COMMIT}; git log -1 --format=%an; git ls-files"
    options = [*BUILD, "--workspace-mode", "cow"]
    (warning,) = warnings(jx(*options, "-c", code))
    assert warning.endswith(f"; --ro {jx.home}/named shows it")
    run = jx(*options, "--ro", jx.home / "named", "-c", code)
    assert (run.out, warnings(run)) == (output, [])
    assert warnings(jx(*options, "-c", "git status")) == []
    assert warnings(jx(*options, "--policy", jx.policy("[jail]\npath-hints = no"), "-c", code)) == []


def test_the_settings_of_an_outer_git_command_come_before_the_repositorys(jx):
    repository(jx)
    jx.shell("git config user.name Own")
    given = r"""'user.name'='O'\''Bea'\!'' 'User.Email=b@example.com' 'core.quotePath' 'http.extraHeader'='CANARY'"""
    run = jx(*BUILD, "-c", f"{COMMIT}; {AUTHOR}; env | grep CANARY; true", env={"GIT_CONFIG_PARAMETERS": given})
    assert run.out == "O'Bea! <b@example.com>\n"


def test_a_new_repository_gets_the_templates_that_the_variable_names(jx):
    at_home(jx, {"start/hooks/pre-commit": "#!/bin/sh\necho hook\n"}, 0o755)
    code = f"cd /tmp; git init -q; {COMMIT} 2>&1"
    assert jx(*BUILD, "-c", code, env={"GIT_TEMPLATE_DIR": str(jx.home / "start")}).out == "hook\n"


def test_a_key_that_a_script_asks_for_in_vain_is_named(jx):
    repository(jx, "[scan]\npatterns = CANARY\n[core]\npager = less\n")
    (warning,) = warnings(jx(*BUILD, "-c", "git config --get-all Scan.patterns || true"))
    assert "Scan.patterns" in warning and "CANARY" not in warning
    others = ["user.name", "core.pager", "scan.other", "--local scan.patterns", "--global scan.patterns a"]
    assert warnings(jx(*BUILD, "-c", "".join(f"git config {words}; " for words in others))) == []


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_large_files_go_to_the_callers_storage_or_the_result_says_why_not(jx):
    store = jx.home / "store"
    repository(jx, f"[lfs]\nstorage = {store}\n")
    jx.shell("mkdir ~/store; git lfs install; git lfs track '*.bin'; seq 999 >a.bin")
    options = [*BUILD, "--workspace-mode", "cow", "-c", "git add a.bin"]
    (warning,) = warnings(jx(*options))
    assert f"; --rw {store} allows" in warning
    assert warnings(jx("--rw", store, *options)) == [] and any(file.is_file() for file in store.rglob("objects/*/*/*"))


def test_a_script_that_asks_for_the_global_name_finds_it(both_modes):
    at_home(both_modes, {".gitconfig": "[user]\nemail = ann@example.com\n"})
    code = "git config --global user.email || git config --global user.email ci@example.com"
    assert both_modes(*BUILD, "-c", code).out == "ann@example.com\n"


def test_a_profile_that_carries_nothing_says_what_a_commit_lacked(each):
    repository(each, "[core]\nautocrlf = input\n[color]\nui = auto\n")
    each.shell("git config user.email own@example.com")
    assert warnings(each("-c", "git status; git diff")) == []
    assert warnings(each("-c", COMMIT)) == [
        "git ran without your settings for user.name, core.autocrlf; --caller-settings yes carries them in"
    ]
    run = each("--caller-settings", "yes", "-c", f"{COMMIT}; {AUTHOR}")
    assert (run.out, warnings(run)) == ("Zoë O'Neil <own@example.com>\n", [])


def test_settings_that_cannot_be_read_are_named(jx):
    repository(jx)
    at_home(jx, {".gitconfig": "[user\n", ".npmrc": "registry=x".encode("utf-16"), ".gradle/init.gradle": ""})
    at_home(jx, {".cargo/config.toml": "[a]\nb = [\n", ".condarc": "x" * (3 << 20)})
    code = f"{COMMIT}; for tool in npm cargo conda gradle; do cp /bin/true /tmp/$tool; /tmp/$tool i; done; false"
    found = "\n".join(warnings(jx(*BUILD, "-c", code)))
    for cause in "not in git's syntax", "not UTF-8", "line 3 is not", "over 2 MiB", "out of a script":
        assert cause in found


LOGIN = "https://me:CANARY@mirror.example.com"
SETTINGS = {
    ".gitconfig": f"""{IDENTITY}# CANARY
[credential]\nhelper = "!f() {{ echo password=CANARY; }}; f"
[http "{MIRROR}"]\nextraHeader = Authorization: CANARY\nproxy = {LOGIN}\nsslKey = ~/both.pem\nsslCAInfo = ~/both.pem
[url "{LOGIN}/git/"]\ninsteadOf = short:
[url "https://CANARY@example.org/"]\npushInsteadOf = {LOGIN}
[lfs]\nurl = {LOGIN}/lfs?signature=CANARY
[alias]\nup = !curl -H 'Authorization: Bearer CANARY'\nget = clone {LOGIN}\nput = !curl -u me:CANARY
[sendemail]\nsmtpPass = CANARY
[unheard-of]\nthing = CANARY
[core]\nunheardOf = CANARY
[diff "x"]\napiToken = CANARY
""",
    ".config/git/ignore": "# CANARY\n*.swp\n",
    ".config/pip/pip.conf": f"[global]\nindex_url = {LOGIN}/simple\nproxy = {LOGIN}\nclient-cert = CANARY\n"
    f"extra-index-url =\n  {MIRROR}/a # CANARY\n  # CANARY\n  https://me:C/CANARY@b.example.com/\n",
    ".pip/pip.conf": f"[global]\nindex-url: {MIRROR}/older\ntrusted-host = me:CANARY@mirror.example.com\n",
    ".config/uv/uv.toml": f'publish-url = "CANARY"\n[[index]]\nurl = "{LOGIN}/a" # CANARY\ndefault = true\n'
    f"[[index]]\n'name' = 'b'\nurl = '''{MIRROR}/b'''\npassword = \"CANARY\"\n",
    ".npmrc": f"registry = {LOGIN}/npm/ ; CANARY\n@corp:registry=\"{MIRROR}/CANARY0123456789abc/\"\n_auth=CANARY\n"
    "//mirror.example.com/:_authToken=CANARY\nkey=CANARY\ncafile=~/both.pem\nmy-mirror=CANARY\n",
    ".yarnrc": f'registry "{LOGIN}/yarn"\n"//mirror.example.com/:_authToken" CANARY\n',
    ".yarnrc.yml": f'npmScopes:\n  corp: {{npmRegistryServer: "{MIRROR}", npmAuthToken: CANARY}}\n',
    ".bunfig.toml": f'[install.scopes]\ncorp = {{ url = "{MIRROR}", token = "CANARY", other = "CANARY" }}\n',
    ".cargo/config.toml": f'[source.crates-io]\nreplace-with = "m"\n[registries]\nm = {{ index = "sparse+{LOGIN}/", '
    'token = "CANARY" }\n[env]\nX = """\nCANARY"""\n',
    ".config/go/env": f"GOPROXY={MIRROR}/a,https://me:a,CANARY@b.example.com|direct\nGOAUTH=CANARY\n",
    ".m2/settings.xml": f"""<?xml version="1.0"?><!-- CANARY --><settings xmlns="a>b"><servers><server><id>m</id>
<password>CANARY</password></server></servers><mirrors><mirror><id>a&amp;b</id><url><![CDATA[{LOGIN}/m2]]></url>
<mirrorOf>*</mirrorOf></mirror><mirror><id>c</id><name/></mirror></mirrors><profiles><profile><id>p</id>
<properties><sonar.login>CANARY</sonar.login></properties></profile></profiles></settings>""",
    ".condarc": f"channels:\n- {MIRROR}/t/CANARY/main # CANARY\n- defaults\nproxy_servers:\n  http: {LOGIN}\n",
    ".gemrc": f"---\n:sources: [{LOGIN}/gems]\n:rubygems_api_key: CANARY\n",
    ".bundle/config": f'---\nBUNDLE_MIRROR__ALL: "{LOGIN}"\nBUNDLE_MIRROR__EXAMPLE__COM: "me:CANARY"\n',
    "both.pem": "CANARY\n" + pem("CERTIFICATE", "public") + pem("EC PRIVATE KEY", "CANARY"),
    "authorities/0a1b2c3d.0": pem("CERTIFICATE", "second"),
    "authorities/ca.key": "-----BEGIN CERTIFICATE-----\n" + pem("PRIVATE KEY", "CANARY") + "-----END CERTIFICATE-----",
}
VARIABLES = {
    "PIP_INDEX_URL": f"{LOGIN}/pip",
    "npm_config_registry": f"{LOGIN}/npm",
    "npm_config__authToken": "CANARY",
    "UV_INDEX_CORP_PASSWORD": "CANARY",
    "CARGO_REGISTRIES_M_TOKEN": "CANARY",
    "GOPROXY": f"{LOGIN},direct",
    "EDITOR": "edit --token CANARY",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "http.extraHeader",
    "GIT_CONFIG_VALUE_0": "CANARY",
    "SSL_CERT_FILE": "../both.pem",
    "SSL_CERT_DIR": "../authorities",
}


def test_no_credential_reaches_the_jail_a_record_or_a_sandbox(both_modes):
    at_home(both_modes, SETTINGS)
    repository_code = f"git init -q; {COMMIT}; git config -l; cp /bin/false /tmp/npm; /tmp/npm install"
    code = f'env; find ~ "${{SSL_CERT_FILE%/*}}" -type f -exec cat {{}} +; {repository_code}'
    run = inside(both_modes, code, "--sandbox", "s", "--ledger", env=VARIABLES)
    plan = both_modes(*BUILD, "--dry-run", "-c", "true", env=VARIABLES)
    seen = run.result["stdout"]
    assert seen.count("mirror.example.com") > 20 and pem("CERTIFICATE", "public") in seen
    assert pem("CERTIFICATE", "second") in seen and len(plan.of_type("plan")[0]["home"]) == 13
    stored = b"".join(file.read_bytes() for file in both_modes.state.rglob("*") if file.is_file())
    assert b"mirror.example.com" in stored
    for canary in b"CANARY", base64.b64encode(b"CANARY"):
        assert canary not in run.raw_stdout + run.stderr.encode() + plan.raw_stdout + stored


@pytest.mark.parametrize("mark, line_end, workspace", [("", "\n", "project"), ("\ufeff", "\r\n", ".")])
def test_mirrors_keep_their_meaning(jx, mark, line_end, workspace):
    at_home(jx, {name: mark + text.replace("\n", line_end) for name, text in SETTINGS.items()})
    names = [name for name in SETTINGS if name[0] == "." and "git" not in name and name != ".pip/pip.conf"]
    code = f"cd; for name in {' '.join(names)}; do cat $name; echo ====; done; git ls-remote --get-url short:a"
    *texts, url = inside(jx, code, "--workspace", jx.home / workspace).out.split("====\n")
    got = dict(zip(names, texts))
    assert url == f"{MIRROR}/git/a\n"
    assert got[".config/pip/pip.conf"].startswith(
        f"[global]\nindex-url={MIRROR}/simple\nextra-index-url={MIRROR}/a https://b.example.com/\n"
        "trusted-host=mirror.example.com\n"
    )
    assert tomllib.loads(got[".config/uv/uv.toml"])["index"][:2] == [
        {"url": f"{MIRROR}/a", "default": True},
        {"name": "b", "url": f"{MIRROR}/b"},
    ]
    assert got[".npmrc"].startswith(
        f'registry={MIRROR}/npm/\n@corp:registry="{MIRROR}/credential-left-out/"\ncafile=/jailexec/settings/ca-'
    )
    assert tomllib.loads(got[".cargo/config.toml"]) == {
        "source": {"crates-io": {"replace-with": "m"}},
        "registries": {"m": {"index": f"sparse+{MIRROR}/"}},
    }
    assert tomllib.loads(got[".bunfig.toml"]) == {"install": {"scopes": {"corp": {"url": MIRROR}}}}
    assert got[".config/go/env"] == f"GOPROXY={MIRROR}/a,https://b.example.com|direct\n"
    mirrors = ElementTree.fromstring(got[".m2/settings.xml"]).find("mirrors")
    assert [[field.text for field in mirror] for mirror in mirrors] == [["a&b", f"{MIRROR}/m2", "*"], ["c"]]
    assert got[".yarnrc"] == f'registry "{MIRROR}/yarn"\n'
    assert got[".yarnrc.yml"] == f'---\nnpmScopes:\n  corp:\n    npmRegistryServer: "{MIRROR}"\n'
    assert got[".condarc"].startswith(f'---\nchannels:\n- "{MIRROR}/t/credential-left-out/main"\n- defaults\n')
    assert got[".gemrc"] == f'---\n:sources:\n- "{MIRROR}/gems"\n'
    assert got[".bundle/config"] == f'---\nBUNDLE_MIRROR__ALL: "{MIRROR}"\n'


def test_a_token_or_a_login_in_a_url_is_told_from_a_name(jx):
    changed = {
        "npm.example.com/1x9Zq-3kTn7YbWc2_LmP4sVd8/me/": "npm.example.com/credential-left-out/me/",
        "npm.example.com/AbCd-efGhIjKlMnOp_qr/": "npm.example.com/credential-left-out/",
        "npm.example.com/a1b2c3d4-e5f6a7b8-c9d0/": "npm.example.com/credential-left-out/",
        "ann:123/abc@h.example/": "credential-left-out",
        "ann:123/@h.example/": "credential-left-out",
        "ann.lee:123/abc@h.example/": "credential-left-out",
        "Zm9v/YmFy==@h.example/": "credential-left-out",
    }
    kept = [
        "nexus:8081/npm/@scope/",
        "h.example:8443/@scope/tool@1.2/",
        "h.example/users/ann@example.com/",
        "h.example/repo-2023-release01/MyCompany_DevOps-NuGetFeed/manylinux2014_x86_64-cp311-cp311/",
        "h.example/_packaging/3f2b8c1e-9d4a-4e7b-a1c5-6d8e0f2a4b6c/npm/",
    ]

    def npmrc(urls):
        return "".join(f"@s{number}:registry=https://{url}\n" for number, url in enumerate(urls))

    at_home(jx, {".npmrc": npmrc([*changed, *kept])})
    assert inside(jx, "cat ~/.npmrc").out.startswith(npmrc([*changed.values(), *kept]))


def test_an_alias_with_a_token_or_a_login_is_left_out(jx):
    secret = ["-H 'X-Key: glpat-Ab3dEf-9hIjK_mN0pQr5'", "-uann:hunter2", "-sSu ann:hunter2", "--proxy-user ann:hunter2"]
    plain = ["push -u origin a:b", "log --pretty=format:%h%Cred --diff-filter=ACMR", "switch Feature-2024_NewLoginPage"]
    aliases = [f"!curl {options} example.com" for options in secret] + plain
    repository(jx, "[alias]\n" + "".join(f"a = {alias}\n" for alias in aliases))
    assert inside(jx, "git config --get-all alias.a").out.splitlines() == plain


def test_the_callers_compiler_and_flags_are_carried(jx):
    variables = {"CC": "my-cc -m64", "CFLAGS": "-O3", "GOFLAGS": "-tags=prod", "LD_LIBRARY_PATH": "/no/such"}
    code = 'echo "$CC|$CFLAGS|$GOFLAGS|$LD_LIBRARY_PATH"'
    run = jx("--raw", *BUILD, "-c", code, env=variables)
    assert (run.raw_stdout, run.stderr) == (b"my-cc -m64|-O3|-tags=prod|/no/such\n", "")
    assert jx("-c", code, env=variables).out == "|||\n"


def test_the_settings_that_decide_what_is_built_are_carried(jx):
    files = {
        ".config/go/env": "GOFLAGS=-tags=prod -mod=mod\nCGO_ENABLED=0\n",
        ".config/pip/pip.conf": "[install]\nrequire-hashes=true\nonly-binary=:all:\n",
    }
    at_home(jx, files)
    for name, content in files.items():
        assert content in inside(jx, f"cat ~/{name}").out


@pytest.mark.parametrize("tool, variable", [("cc", "CFLAGS"), ("go", "GOFLAGS")])
def test_flags_that_may_hold_a_credential_are_named_when_a_build_lacks_them(jx, tool, variable):
    variables = {variable: "-DAPI_KEY=CANARY"}
    run = jx(*BUILD, "-c", f"env; cp /bin/true /tmp/{tool}; /tmp/{tool} build", env=variables)
    (warning,) = warnings(run)
    assert f" {variable} passes it in" in warning and "CANARY" not in run.out + warning
    assert warnings(jx(*BUILD, "-c", "ls", env=variables)) == []


@pytest.mark.parametrize(
    "variable, value, name, is_named",
    [
        ("LD_LIBRARY_PATH", "{}", "libutil.so.1", True),
        ("LD_LIBRARY_PATH", "{}", "libunique.so", False),
        ("CFLAGS", "-O2 -I{}", "a.h", True),
    ],
)
def test_a_hidden_folder_of_libraries_or_headers_is_named_when_it_matters(jx, variable, value, name, is_named):
    at_home(jx, {f"kit/{name}": ""})
    variables = {variable: value.format(jx.home / "kit")}
    code = "cp /bin/true /tmp/cc; /tmp/cc"
    expected = f"{variable} names {jx.home}/kit, which the jail does not show; --ro {jx.home}/kit shows it"
    assert warnings(jx(*BUILD, "-c", code, env=variables)) == [expected] * is_named
    assert warnings(jx(*BUILD, "--ro", jx.home / "kit", "-c", code, env=variables)) == []
    assert warnings(jx(*BUILD, "-c", "ls", env=variables)) == []


def test_a_program_behind_a_tilde_in_path_is_named_when_another_runs(jx):
    at_home(jx, {"bin/tac": "#!/bin/sh\necho mine\n"}, 0o755)
    variables = {"PATH": "~/bin:/usr/bin:/bin"}
    (warning,) = warnings(jx(*BUILD, "-c", "tac /dev/null", env=variables))
    assert f"in place of {jx.home}/bin/tac" in warning and f"--ro {jx.home}/bin shows" in warning
    assert warnings(jx(*BUILD, "--", "tac", "/dev/null", env=variables)) == [warning]
    run = jx(*BUILD, "--ro", jx.home / "bin", "-c", "tac /dev/null", env=variables)
    assert (run.out, warnings(run)) == ("mine\n", [])
    assert warnings(jx(*BUILD, "-c", "ls", env=variables)) == []


def test_a_tool_that_looks_above_the_workspace_finds_empty_settings_without_namespaces(jx):
    at_home(jx, {".cargo/config.toml": "token = 'canary'\n"})
    assert inside(jx, f"cat {jx.home}/.cargo/config.toml", "--isolation", "landlock").out == ""


def test_a_projects_own_settings_and_the_operators_come_first(jx):
    at_home(jx, {".npmrc": f"registry={MIRROR}/home/\n@corp:registry={MIRROR}/corp/\n"})
    jx.write(".npmrc", f"registry={MIRROR}/project/\n")
    jx.write("package.json", "{}")
    jx.environment["PATH"] += ":" + os.path.dirname(shutil.which("node"))
    options = ["--ro", ".npmrc", "--network", "none", "--env", "GOPROXY=off"]
    run = inside(jx, "npm config get registry @corp:registry; echo $GOPROXY", *options, env={"GOPROXY": MIRROR})
    assert run.out == f"registry={MIRROR}/project/\n@corp:registry={MIRROR}/corp/\noff\n"
    assert "home" not in inside(jx, "cat ~/.npmrc 2>&-", "--mask", jx.home / ".npmrc").result["stdout"]


@pytest.mark.parametrize(
    "url, flag",
    [("http://127.0.0.1:4873/", "127.0.0.1:4873"), ("https://www.example.com/", "www.example.com:443")],
)
def test_a_mirror_that_the_network_refuses_is_named(jx, url, flag):
    at_home(jx, {".npmrc": f"registry={url}\n"})
    code = "cp /bin/{} /tmp/npm; /tmp/npm {}"
    (warning,) = warnings(jx(*BUILD, "-c", code.format("false", "install")))
    assert f"{jx.home}/.npmrc" in warning and f"; --allow-host {flag} allows" in warning
    assert warnings(jx(*BUILD, "--allow-host", flag, "-c", code.format("false", "install"))) == []
    assert warnings(jx(*BUILD, "-c", code.format("false", "test"))) == []
    assert warnings(jx(*BUILD, "-c", code.format("true", "install"))) == []


def test_a_fetch_that_passes_over_the_callers_mirror_is_named(online):
    at_home(online, {".npmrc": f"registry={MIRROR}\n"})
    code = "cp /bin/true /tmp/npm; /tmp/npm install"
    assert warnings(online("--allow-host", "www.example.com", "-c", code)) == []
    run = online("--allow-host", "www.example.com", "-c", f"{code}; curl -s www.example.com/hello")
    assert f"npm ran without your mirrors in {online.home}/.npmrc; --caller-settings yes" in warnings(run)[0]


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_the_callers_authority_is_trusted(online, world, isolation):
    authority = (world.folder / "ca.pem").read_text()
    digest = subprocess.check_output(["openssl", "x509", "-hash", "-noout"], input=authority, text=True).strip()
    at_home(online, {"ca/both.pem": (world.folder / "key.pem").read_text() + authority})
    (online.home / f"ca/{digest}.0").symlink_to("both.pem")
    fetch = "import urllib.request as r; print(r.urlopen('https://www.example.com/hello').read())"
    code = f'curl -sS https://www.example.com/hello; python3 -c "{fetch}"; ! grep -r PRIVATE $SSL_CERT_DIR'
    variables = {"CURL_CA_BUNDLE": str(online.home / "ca/both.pem"), "SSL_CERT_DIR": str(online.home / "ca")}
    run = inside(online, code, "--isolation", isolation, "--allow-host", "www.example.com", env=variables)
    assert run.out == "hello\nb'hello\\n'\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a mount namespace in which other users exist")
def test_a_key_among_the_systems_authorities_is_hidden(jx):
    folder = "/usr/local/share/ca-certificates"
    key, certificate = pem("PRIVATE KEY", "key"), pem("CERTIFICATE", "public")
    at_home(jx, {"ca/a.key": key, "ca/both.crt": key + certificate, "ca/plain.crt": certificate})
    jx.prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind {jx.home}/ca {folder} && exec "$@"', "sh"]
    assert inside(jx, f"cat {folder}/*; true").out == certificate * 2


def test_a_payload_at_home_cannot_choose_what_a_later_run_is_given(each):
    each.write(each.outside / "private", "canary\n")
    at_home(each, {".gitconfig": IDENTITY, ".ssh/id_rsa": "canary\n"})
    at_home_too = ["--workspace", each.home]
    link = f"mkdir -p .config/git; ln -s {each.outside}/private .config/git/ignore"
    keys = f"git config -f .gitconfig core.attributesFile {each.home}/.ssh/id_rsa; "
    keys += f"git config -f .gitconfig core.hooksPath {each.outside}"
    for plant, later in (link, []), (keys, at_home_too):
        assert inside(each, plant, *at_home_too, "--include-hooks").code == 0
        seen = inside(each, f"cat /jailexec/settings/* {each.outside}/private; git config user.email", *later).out
        assert seen.endswith("zoe@example.com\n") and "canary" not in seen


def test_a_path_below_the_home_appears_below_the_jails_home(both_modes):
    at_home(both_modes, {"data/sets/a": "a\n", "data/sets/.env": "canary", ".cache/tool/old": "", ".npmrc": "x=1\n"})
    shown = [word for name in ("data/sets", ".npmrc") for word in ("--ro", both_modes.home / name)]
    code = "cat ~/data/sets/a ~/.npmrc ~/data/sets/.env; echo b >~/data/sets/b; touch ~/.cache/tool/new ~/.cache/own"
    run = both_modes("--audit-only", *shown, "--rw", "~/.cache/tool", "-c", code)
    assert run.out == "a\nx=1\n"
    made = [(both_modes.home / name).exists() for name in ("data/sets/b", ".cache/tool/new", ".cache/own")]
    assert made == [False, True, False]


def test_a_sandboxs_home_follows_the_callers_settings_until_the_payload_changes_them(both_modes):
    def run(code, *options):
        return inside(both_modes, code, "--sandbox", "s", *options).out

    at_home(both_modes, {".yarnrc": "registry a\n", ".config/go/env": "GOPROXY=a\n", "data/a": ""})
    assert run("cat ~/.yarnrc; ls ~/data/; echo own >>~/.config/go/env", "--ro", "~/data") == "registry a\na\n"
    at_home(both_modes, {".yarnrc": "registry b\n", ".config/go/env": "GOPROXY=b\n"})
    assert run("cat ~/.yarnrc ~/.config/go/env; test ! -L ~/data") == "registry b\nGOPROXY=a\nown\n"
    assert both_modes("sandbox", "fork", "s", "t").code == 0
    assert inside(both_modes, "test ! -e ~/.yarnrc", "--sandbox", "t", "--caller-settings", "no").code == 0


def test_links_that_a_payload_left_in_its_home_are_not_followed(both_modes):
    outside = both_modes.outside
    both_modes.write(outside / "file", "kept")
    plant = f"cd; rm -rf .config; ln -s {outside} .config; ln -s {outside}/file .yarnrc; mkdir -p data/own"
    assert inside(both_modes, plant, "--sandbox", "s").code == 0
    at_home(both_modes, {".yarnrc": "registry a\n", ".config/go/env": "GOPROXY=a\n", "data/a": ""})
    run = inside(both_modes, "ls ~/data", "--sandbox", "s", "--ro", "~/data")
    assert run.out == "own\n" and warnings(run)[0].startswith("~/data is the sandbox's own")
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("file", "kept")]


def test_each_request_of_a_stream_gets_the_settings_of_its_time(jx):
    process = jx.start(*BUILD, "--jsonl")
    for name in "First", "Second":
        at_home(jx, {".gitconfig": f"[user]\nname = {name}\n"})
        process.stdin.write(b'{"code": "git config user.name"}\n')
        process.stdin.flush()
        assert [json.loads(process.stdout.readline()) for _ in range(2)][1]["stdout"] == name + "\n"
    process.communicate()
