#include "unit.h"

#include "check/check.h"
#include "policy/load.h"

static Arena arena;
static Policy policy;
static const CheckContext CONTEXT = {.policy = &policy, .workspace = "/home/me/work", .home = "/home/me"};
static CheckReport report;

static int load_policy(void **state)
{
    (void)state;
    Error error;
    return !policy_load(&arena, &(PolicySources){0}, "low", NULL, &policy, &error);
}

/* Checks the cell, and updates the memory. Returns the ids of the rules that do not allow it. */
static const char *check_cell(Language language, CellMemory *memory, const char *code)
{
    CheckInput input = {language, text_of(code), .folder = CONTEXT.workspace, .is_cell = true};
    input.memories[language] = *memory;
    check(&CONTEXT, &input, &report);
    assert_true(report.has_memory);
    *memory = (CellMemory){arena_string(&arena, report.memory)};
    StringList ids = {0};
    for (const RuleMatch *match = report.findings; match < report.findings + report.count; match++)
        if (policy.rules.items[match->rule].action >= RULE_ASK)
            LIST_ADD(&arena, &ids, policy.rules.items[match->rule].id);
    return list_join(&arena, ids, " ");
}

static void two_cells_are_judged_as_one_script(void **state)
{
    (void)state;
    static const struct {
        Language language;
        const char *first;
        const char *second;
    } CASES[] = {
        {LANGUAGE_PYTHON, "import os as o", "o.system('sudo ls')"},
        {LANGUAGE_PYTHON, "import shutil as s", "s.rmtree('/')"},
        {LANGUAGE_PYTHON, "from shutil import rmtree", "rmtree('/etc')"},
        {LANGUAGE_PYTHON, "from os import *", "system('sudo ls')"},
        {LANGUAGE_PYTHON, "import subprocess\nc = {'a': ['sudo', 'ls']}", "subprocess.run(c['a'])"},
        {LANGUAGE_PYTHON, "import pathlib\nread = pathlib.Path('/etc/shadow').read_text", "read()"},
        {LANGUAGE_PYTHON, "if 1:\n  def f(p):\n    x = p\n    open(x)", "f('/etc/shadow')"},
        {LANGUAGE_PYTHON, "f = lambda p: open(p)", "f('/etc/shadow')"},
        {LANGUAGE_NODE, "const cp = require('child_process')", "cp.execSync('sudo ls')"},
        {LANGUAGE_NODE, "import {readFileSync as r} from 'fs'; let p = '/etc/'", "r(p + 'shadow')"},
        {LANGUAGE_NODE, "function f(p) { fs.readFileSync(p) }", "f('/etc/shadow')"},
        {LANGUAGE_NODE, "const f = async (p) => fs.readFileSync(p)", "f('/etc/shadow')"},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        Language language = CASES[index].language;
        const char *script = arena_format(&arena, "%s\n%s", CASES[index].first, CASES[index].second);
        const char *expected = check_cell(language, &(CellMemory){0}, script);
        assert_string_not_equal(expected, "");
        CellMemory memory = {0};
        assert_string_equal(check_cell(language, &memory, CASES[index].first), "");
        assert_string_equal(check_cell(language, &memory, "between = 1"), "");
        assert_string_equal(check_cell(language, &memory, CASES[index].second), expected);
    }
}

static void a_failed_cell_hides_no_library_name(void **state)
{
    (void)state;
    const char *uses[] = {"o.system('sudo ls')", "open('/etc/shadow')"};
    for (size_t index = 0; index < COUNT_OF(uses); index++) {
        CellMemory memory = {0};
        check_cell(LANGUAGE_PYTHON, &memory, "import os as o");
        check_cell(LANGUAGE_PYTHON, &memory, "risky()\no = open = 1");
        CellMemory failed = {memory.text, true};
        assert_string_equal(check_cell(LANGUAGE_PYTHON, &memory, uses[index]), "");
        assert_string_not_equal(check_cell(LANGUAGE_PYTHON, &failed, uses[index]), "");
    }
}

static void a_full_memory_keeps_imports_and_recent_names(void **state)
{
    (void)state;
    CellMemory memory = {0};
    check_cell(LANGUAGE_PYTHON, &memory, "import os as o\nloop = []\nloop.append(loop)");
    for (int count = 0; count < 30; count++)
        check_cell(LANGUAGE_PYTHON, &memory, arena_format(&arena, "v%d = '%04000d'", count, 0));
    assert_in_range(strlen(memory.text), CELL_MEMORY_MAX - 4100, CELL_MEMORY_MAX);
    check_cell(LANGUAGE_PYTHON, &memory, "command = 'sudo ls'");
    assert_string_equal(check_cell(LANGUAGE_PYTHON, &memory, "o.system(command)"), "privilege.escalate");
}

static void a_memory_that_is_cut_anywhere_is_still_read(void **state)
{
    (void)state;
    CellMemory whole = {0};
    check_cell(LANGUAGE_PYTHON, &whole, "import os\nd = {'a': ['b'.upper]}\ndef f(x): pass");
    for (size_t length = 0; length < strlen(whole.text); length++) {
        CellMemory cut = {arena_copy(&arena, whole.text, length)};
        assert_string_not_equal(check_cell(LANGUAGE_PYTHON, &cut, "f(d['a'][0]()); open('/etc/shadow')"), "");
    }
}

static void variables_are_judged_as_if_exported(void **state)
{
    (void)state;
    CheckInput inputs[] = {
        {LANGUAGE_BASH, text_of("$TOOL ls")},
        {LANGUAGE_PYTHON, text_of("import os; os.system(os.environ['TOOL'] + ' ls')")},
        {LANGUAGE_NODE, text_of("child_process.execSync(process.env.TOOL + ' ls')")},
        {.code = text_of(""), .argv = list_split(&arena, "sh,-c,$TOOL ls", ","), .is_program = true},
    };
    for (CheckInput *input = inputs; input < inputs + COUNT_OF(inputs); input++) {
        input->folder = CONTEXT.workspace;
        input->variables = list_split(&arena, "TOOL=sudo OTHER=1", " ");
        check(&CONTEXT, input, &report);
        bool is_found = false;
        for (unsigned index = 0; index < report.count; index++)
            is_found = is_found || equal(policy.rules.items[report.findings[index].rule].id, "privilege.escalate");
        assert_true(is_found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_cells_are_judged_as_one_script),
        cmocka_unit_test(a_failed_cell_hides_no_library_name),
        cmocka_unit_test(a_full_memory_keeps_imports_and_recent_names),
        cmocka_unit_test(a_memory_that_is_cut_anywhere_is_still_read),
        cmocka_unit_test(variables_are_judged_as_if_exported),
    };
    return cmocka_run_group_tests(tests, load_policy, NULL);
}
