#include "check/bash/bash.h"
#include "check/command/programs.h"
#include "check/detect.h"
#include "check/engine.h"
#include "check/invisible.h"
#include "check/nested.h"
#include "check/script/languages.h"

enum { BASE_FUEL = 512 * 1024, FUEL_PER_BYTE = 4, WORK_PER_FUEL = 64, SEARCH_MARGIN = 4096 };

typedef struct {
    Checker *checker;
    Language language;
    StringList arguments;
    Surroundings around;
} Reading;

static bool read_code(void *reader, Text code, SyntaxError *error)
{
    const Reading *reading = reader;
    switch (reading->language) {
    case LANGUAGE_BASH:
        return bash_judge(reading->checker, code, reading->arguments, reading->around, error);
    case LANGUAGE_PYTHON:
        return script_judge(reading->checker, &PYTHON, code, reading->around, error);
    case LANGUAGE_NODE:
        return script_judge(reading->checker, &NODE, code, reading->around, error);
    default:
        return true;
    }
}

static Text find_in_input(const Checker *checker, const char *code)
{
    Text wanted = text_of(code);
    Text window = text_between(checker->site.start, text_end(checker->input->code));
    size_t reach = checker->site.length + wanted.length + SEARCH_MARGIN;
    const char *found = memmem(window.start, window.length < reach ? window.length : reach, code, wanted.length);
    return found ? (Text){found, wanted.length} : wanted;
}

void judge_nested(Checker *checker, const char *code, NestedReader *read, void *reader)
{
    checker_work(checker, WORK_PER_PARSE + WORK_PER_PARSED_BYTE * strlen(code));
    Text trimmed = text_trim(text_of(code));
    if (text_starts_with(trimmed, FOREIGN))
        judge_shape(checker, SHAPE_FOREIGN_CODE, "");
    if (!is_known(code))
        judge_shape(checker, SHAPE_UNKNOWN_CODE, "");
    if (trimmed.length == strspn(trimmed.start, MARKS))
        return;

    SyntaxError error = {.message = "code is nested in code more than 16 levels deep", .past_limit = true};
    Text site = checker->site;
    bool parsed = ++checker->nesting <= NESTED_CODE_MAX && read(reader, find_in_input(checker, code), &error);
    checker->nesting--;
    checker->site = site;
    /* Code with unknown parts may well parse once they are filled in. */
    if (!parsed && (error.past_limit || is_known(code)))
        judge_shape(checker, error.past_limit ? SHAPE_SYNTAX_ERROR : SHAPE_NESTED_SYNTAX_ERROR, error.message);
}

void export_variable(Checker *checker, Surroundings *around, const char *name, const char *value)
{
    Exported *variable = NEW(checker->arena, Exported);
    *variable = (Exported){name, value, around->environment};
    around->environment = variable;
}

void judge_code(Checker *checker, Language language, const char *code, StringList arguments, Surroundings around)
{
    Reading reading = {checker, language, arguments, around};
    judge_nested(checker, code, read_code, &reading);
}

static void report_syntax_error(Checker *checker, const SyntaxError *error)
{
    Text rest = text_between(error->at, text_end(checker->input->code));
    checker_point_at(checker, text_take_line(&rest));
    judge_shape(checker, SHAPE_SYNTAX_ERROR,
                arena_format(checker->arena, "%s: %s", LANGUAGE_NAMES[checker->report->language], error->message));
}

static bool is_on_later_line(const char *at, const char *other)
{
    return at > other && memchr(other, '\n', (size_t)(at - other));
}

/* Of code that parses in no language, the one whose error is on the latest line was probably meant. */
static bool is_likelier(Text code, Language language, const SyntaxError *error, const SyntaxError *so_far)
{
    return is_on_later_line(error->at, so_far->at) ||
           (!is_on_later_line(so_far->at, error->at) && language == language_by_names(code));
}

static void judge_script(Checker *checker, Surroundings around)
{
    const CheckInput *input = checker->input;
    Guesses guesses =
        input->language == LANGUAGE_UNKNOWN ? guess_languages(checker, input->code) : (Guesses){{input->language}, 1};
    Language likeliest = guesses.languages[0];
    SyntaxError its_error = {0};
    for (size_t index = 0; index < guesses.count && !its_error.past_limit; index++) {
        Reading reading = {checker, guesses.languages[index], input->argv, around};
        SyntaxError error = {0};
        checker->report->language = reading.language;
        if (read_code(&reading, input->code, &error))
            return;
        if (!index || is_likelier(input->code, reading.language, &error, &its_error)) {
            likeliest = reading.language;
            its_error = error;
        }
    }
    blame_invisible(checker, likeliest, input->code, &its_error);
    checker->report->language = likeliest;
    report_syntax_error(checker, &its_error);
}

static void judge_input(Checker *checker)
{
    if (setjmp(checker->on_overwork)) {
        judge_shape(checker, SHAPE_SYNTAX_ERROR, "it uses the same code or values too often to be checked");
        return;
    }
    const CheckInput *input = checker->input;
    /* The exec gate does not know where a program's output goes, and assumes a pipe. */
    Surroundings around = {input->folder, NULL, input->is_starting ? OUTPUT_PIPE : OUTPUT_INHERITED};
    FOR_EACH (variable, input->variables) {
        const char *sign = strchr(*variable, '=');
        if (sign)
            export_variable(checker, &around, text_copy(checker->arena, text_between(*variable, sign)), sign + 1);
    }
    if (input->is_program)
        judge_command(checker, input->argv, around);
    else
        judge_script(checker, around);
}

static size_t size_of_words(StringList words)
{
    size_t size = 0;
    FOR_EACH (word, words)
        size += strlen(*word) + 1;
    return size;
}

void check(const CheckContext *context, const CheckInput *input, CheckReport *report)
{
    SCOPED_ARENA arena = {0};
    Checker checker = {.arena = &arena,
                       .context = context,
                       .input = input,
                       .report = report,
                       .site = input->code,
                       .fuel = BASE_FUEL + FUEL_PER_BYTE * input->code.length};
    size_t word_bytes = size_of_words(input->argv) + size_of_words(input->variables);
    checker.work_max = WORK_PER_FUEL * (checker.fuel + FUEL_PER_BYTE * word_bytes);
    memset(report, 0, offsetof(CheckReport, findings));
    report->language = LANGUAGE_UNKNOWN;
    judge_input(&checker);
    checker_order_findings(&checker);
}
