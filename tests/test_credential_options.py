"""--credential and --allow-http in the policy, and what the payload gets in place of a value. No request is sent."""
import re

import pytest

VALUE = "tok-4fT9_real.value/for+the=tests"
CREDENTIAL = "--credential", "TOKEN=api.example.com"
RULE = "--allow-http", "GET docs.example.com/guide/**"


@pytest.fixture
def holder(jx):
    jx.environment["TOKEN"] = VALUE
    return jx


def plan_of(caller, *options):
    (plan,) = caller(*options, "--dry-run", "-c", "true").of_type("plan")
    return plan


def refusal(run):
    assert run.code == 125 and VALUE not in run.raw_stdout.decode() + run.stderr
    return run.message


@pytest.mark.parametrize("profile, mode", [("high", "allowlist"), ("medium", "allowlist"), ("dev", "public")])
def test_they_allow_their_hosts_and_close_no_others(holder, profile, mode):
    plan = plan_of(holder, "--profile", profile, *CREDENTIAL, *RULE)
    assert (plan["isolation"]["network"], plan["allowed_hosts"]) == (mode, ["api.example.com", "docs.example.com"])
    assert (plan["credentials"], plan["allowed_http"]) == ([CREDENTIAL[1]], [RULE[1]])
    assert "TOKEN" in plan["environment"]


def test_rules_with_the_public_network_bring_a_warning(jx):
    for mode in "public", "allowlist":
        warnings = jx(*RULE, "--network", mode, "-c", "true").result.get("warnings")
        assert ("--allow-http is no boundary" in str(warnings)) == (mode == "public")


def test_a_policy_has_them_for_all_or_for_one_agent(jx):
    credential = "credential = TOKEN=a.example.com, b.example.com"
    path = jx.policy(f"[network]\nallow-http = {RULE[1]}\n[agent bot]\n{credential}\n")
    shown = jx("policy", "show", path, "--agent-id", "bot").raw_stdout.decode()
    assert f"mode = allowlist\n{credential}\nallow-http = {RULE[1]}\n" in shown
    again = jx("policy", "show", jx.policy(shown)).raw_stdout.decode()
    assert again.partition("[rule")[0] == shown.partition("[rule")[0]
    assert b"\ncredential =" not in jx("policy", "show", path).raw_stdout
    assert jx("policy", "lint", jx.policy(shown)).code == 0
    wrong = jx("policy", "lint", jx.policy(f"[network]\ncredential = TOKEN={VALUE}\n"))
    assert wrong.code == 125 and ":2: credential:" in wrong.stderr and VALUE not in wrong.stderr


@pytest.mark.parametrize("option", [CREDENTIAL, RULE])
def test_they_are_refused_where_there_is_no_relay(holder, option):
    for mode in "none", "loopback":
        assert "needs a way out" in refusal(holder(*option, "--network", mode, "-c", "true"))
    assert "need the relay" in refusal(holder(*option, "--isolation", "none", "-c", "true"))
    holder.prefix = [holder.programs / "deny", "1000", "listener"]
    assert "the jail has no relay" in refusal(holder(*option, "--profile", "low", "-c", "touch ran"))
    assert not (holder.workspace / "ran").exists()


@pytest.mark.parametrize(
    "value, fault",
    [(None, "not set"), ("short", "shorter"), (VALUE * 600, "longer"), (VALUE + "\n", "control character")]
    + [(value, "white space") for value in (VALUE + " ", " " + VALUE, VALUE + "\xa0")],
    ids=["unset", "short", "long", "control", "space after", "space before", "no-break space"],
)
def test_a_value_that_no_header_can_hold_is_refused(jx, value, fault):
    assert fault in refusal(jx(*CREDENTIAL, "-c", "true", env={"TOKEN": value} if value else {}))


@pytest.mark.parametrize("length", [8, 19, 20, 16384])
def test_the_stand_in_has_the_values_length_and_is_new_in_each_run(jx, length):
    value = ("-_." * length)[:length]
    first, second = (jx(*CREDENTIAL, "-c", "printf %s $TOKEN", env={"TOKEN": value}).out for _ in range(2))
    assert re.fullmatch(f"[A-Za-z0-9]{{{length}}}", first) and first != second
    assert first.startswith("jailexec") == (length >= 20)


def test_where_files_outlast_a_run_so_does_the_stand_in(holder):
    code = "--profile", "dev", *CREDENTIAL, "--credential", "OTHER=api.example.com", "-c", "echo $TOKEN $OTHER"
    first = holder(*code, env={"OTHER": VALUE}).out.split()
    assert first[0] != first[1] and holder(*code, env={"OTHER": VALUE[::-1]}).out.split() == first


def test_no_other_way_hands_the_value_over_in_silence(holder):
    for rival in "--env", "--secret":
        assert rival in refusal(holder(*CREDENTIAL, rival, "TOKEN", "-c", "true"))
        twin = holder(*CREDENTIAL, rival, "TWIN", "-c", '[ "$TWIN" = "a $TOKEN" ]', env={"TWIN": f"a {VALUE}"})
        assert twin.out == "" and "TWIN holds the value of the credential TOKEN" in str(twin.result["warnings"])
    assert "holds the value" in holder.requests([{"code": "true", "env": {"TWIN": VALUE}}], *CREDENTIAL).message
    pasted = holder(*CREDENTIAL, "--", "echo", VALUE)
    assert pasted.out == "[secret]\n" and "single quotes" in str(pasted.result["warnings"])


def test_a_carried_setting_has_the_stand_in(holder):
    holder.write(holder.home / ".gitconfig", f"[user]\nname = {VALUE}\n")
    assert holder("--profile", "dev", *CREDENTIAL, "-c", '[ "$(git config user.name)" = $TOKEN ]').out == ""


def test_a_request_without_the_network_has_no_credential(holder):
    request = {"code": "echo ${TOKEN-unset} ${TWIN-unset}", "language": "bash", "network": "none"}
    holder.environment["TWIN"] = VALUE
    assert holder.requests([request], *CREDENTIAL, "--env", "TWIN").out == "unset unset\n"


def test_a_session_notices_a_changed_value(holder):
    use = "--session", "s", *CREDENTIAL, "-c", "echo $TOKEN"
    assert holder(*use).out == holder(*use).out == holder("--session", "s", "-c", "echo $TOKEN").out
    assert "--credential TOKEN differs" in refusal(holder(*use, env={"TOKEN": VALUE[::-1]}))
    assert "--allow-http" in refusal(holder(*use, *RULE))
