/* A policy file: loaded, shown, loaded again, and used. */
#include "fuzz.h"

#include "check/check.h"
#include "policy/load.h"
#include "policy/lock.h"

static const char *const SAMPLES[] = {
    [LANGUAGE_BASH] = "git -C a push --force origin; rm -rf ~/* ./b/.e?v >/etc/x; curl http://localhost | $c",
    [LANGUAGE_PYTHON] = "import os.path, a.b\nos.system('ls'); a.b.c(open('/etc/passwd', 'w'))",
    [LANGUAGE_NODE] = "require('node:fs').rmSync('/a'); fetch(require('b').c())",
};

static bool load(Arena *arena, Text text, const char *agent, Policy *policy, Error *error)
{
    PolicySources sources = {0};
    if (!ini_read(arena, "fuzz.ini", text, &sources.entries, error))
        return false;
    /* All up to the last lock stands for the system's file. */
    bool is_of_system = false;
    for (size_t index = sources.entries.count; index--;) {
        is_of_system = is_of_system || is_lock(&sources.entries.items[index]);
        sources.entries.items[index].source = is_of_system ? POLICY_OF_SYSTEM : POLICY_NAMED;
    }
    return policy_load_for(arena, &sources, agent, policy, error);
}

static void use(const Policy *policy, Language language)
{
    static CheckReport report;
    CheckContext context = {.policy = policy, .workspace = "/home/me/work", .home = "/home/me"};
    check(&context, &(CheckInput){language, text_of(SAMPLES[language]), .folder = context.workspace}, &report);
    for (unsigned index = 0; index < report.count; index++)
        REQUIRE(policy->rules.items[report.findings[index].rule].action != RULE_OFF);
    check(&context, &(CheckInput){LANGUAGE_BASH, text_of("("), .folder = context.workspace}, &report);
    REQUIRE(report.count && policy_rule(policy, "syntax")->action == RULE_DENY);
}

void fuzz(Arena *arena, Text input)
{
    Policy policy;
    Policy reloaded;
    Error error;
    if (!load(arena, input, "ann", &policy, &error)) {
        REQUIRE(starts_with(error.message, "fuzz.ini:"));
        return;
    }
    use(&policy, (Language)(input.length % LANGUAGE_UNKNOWN));
    Text shown = policy_show(arena, &policy);
    REQUIRE(is_utf8(shown) && load(arena, shown, NULL, &reloaded, &error));
    REQUIRE(reloaded.rules.count == policy.rules.count &&
            equal(policy_sha256(arena, &reloaded), policy_sha256(arena, &policy)));
}
