/* What a command prints, as far as that decides what a later command does. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"
#include "check/escape.h"

static const char *unescaped(Arena *arena, const char *text)
{
    Builder plain = {.arena = arena};
    add_unescaped(&plain, text_of(text), LANGUAGE_BASH);
    return builder_string(&plain);
}

static const char *echo_output(Arena *arena, const Command *command)
{
    StringList words = list_from(command->argv, 1);
    bool decodes = false;
    for (; words.count && words.items[0][0] == '-' && !words.items[0][1 + strspn(words.items[0] + 1, "neE")];
         words = list_from(words, 1))
        decodes = decodes || strchr(words.items[0], 'e');
    const char *line = arena_format(arena, "%s\n", list_join(arena, words, " "));
    return decodes ? unescaped(arena, line) : line;
}

static const char *printf_output(Arena *arena, const Command *command)
{
    if (!command->operands.count)
        return "";
    const char *format = unescaped(arena, command->operands.items[0]);
    StringList values = list_from(command->operands, 1);
    if (!strchr(format, '%'))
        return format;
    if (equal(format, "%s") || equal(format, "%s\n"))
        return arena_format(arena, "%s%s", list_join(arena, values, format + 2), format + 2);
    return derived_from(list_join(arena, command->operands, ""));
}

static const char *temporary_path(Checker *checker, const Command *command, Surroundings around)
{
    Command parsed = parse_command(checker->arena, command->argv, "-p --suffix", OPTIONS_ANYWHERE);
    const char *folder = option_value(&parsed, "-p --tmpdir");
    bool is_own_path = parsed.operands.count && !folder && !has_option(&parsed, "-t --tmpdir");
    const char *template = parsed.operands.count ? parsed.operands.items[0] : "tmp.XXXXXXXXXX";
    return checker_resolve(
        checker, is_own_path ? around.folder : checker_resolve(checker, around.folder, folder ? folder : "/tmp"),
        template);
}

static const char *path_output(Checker *checker, const Command *command, Surroundings around)
{
    if (equal(command->name, "pwd"))
        return around.folder;
    if (equal(command->name, "mktemp"))
        return temporary_path(checker, command, around);
    if (command->operands.count != 1)
        return NULL;
    const char *operand = command->operands.items[0];
    if (equal(command->name, "which"))
        return arena_format(checker->arena, UNKNOWN "/%s", path_name(operand));
    if (equal(command->name, "realpath") && !command->options.count)
        return checker_resolve(checker, around.folder, operand);
    if (equal(command->name, "dirname") && *operand == '/' && is_known(operand))
        return path_parent(checker->arena, path_resolve(checker->arena, "/", operand));
    return NULL;
}

static bool downloads_or_decodes(const Command *command)
{
    if (is_word_in(command->name, "base32 base64 basenc gpg"))
        return has_option(command, "-d -D --decode --decrypt");
    if (equal(command->name, "openssl"))
        return list_contains(command->argv, "-d") || list_contains(command->argv, "s_client");
    if (equal(command->name, "xxd"))
        return has_option(command, "-r");
    if (is_word_in(command->name, "gzip bzip2 xz zstd"))
        return has_option(command, "-d --decompress");
    return is_word_in(command->name,
                      "curl wget aria2c fetch http https lynx nc ncat netcat socat uudecode rev gunzip zcat "
                      "bunzip2 bzcat unxz xzcat");
}

const char *output_of(Checker *checker, const Command *command, Surroundings around)
{
    if (around.output != OUTPUT_PIPE)
        return UNKNOWN;
    if (equal(command->name, "echo"))
        return echo_output(checker->arena, command);
    if (equal(command->name, "printf"))
        return printf_output(checker->arena, command);
    if (downloads_or_decodes(command))
        return FOREIGN "\n";
    const char *path = path_output(checker, command, around);
    if (path)
        return path;

    bool copies = equal(command->name, "tee") || (equal(command->name, "cat") && !command->operands.count);
    bool selects_files =
        around.input && strchr(around.input, *BELOW) && is_word_in(command->name, "grep head tail sort uniq");
    if (around.input && (copies || selects_files))
        return around.input;
    FOR_EACH (word, command->argv)
        if (is_foreign(*word))
            return FOREIGN "\n";
    return is_foreign(around.input) ? FOREIGN "\n" : UNKNOWN "\n";
}
