/* Which arguments of a program are files, and what it does to them. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"

typedef struct FileProgram FileProgram;

typedef struct {
    Checker *checker;
    Surroundings around;
    Command command;
    const char *roles;
} Invocation;

struct FileProgram {
    const char *names;
    /* A letter of judge_path_as for each operand, the last for all the rest. After '>', that of the final operand. */
    const char *roles;
    const char *valued; /* the options that take a value, files included */
    const char *reads;  /* those whose value is a file that is read */
    const char *writes;
    const char *replaces_first; /* options that stand in for the first operand, as grep's -e */
    void (*refine)(Invocation *invocation);
};

static void touch(const Invocation *invocation, Operation operation, const char *path)
{
    judge_path(invocation->checker, operation, invocation->around.folder, path);
}

static void refine_rm(Invocation *invocation)
{
    if (has_option(&invocation->command, "-r -R --recursive"))
        invocation->roles = "D";
}

static void refine_sed(Invocation *invocation)
{
    if (has_option(&invocation->command, "-i --in-place"))
        invocation->roles = "-w";
}

/* "chmod -x FILE" has its mode among the options. */
static void refine_chmod(Invocation *invocation)
{
    if (has_option(&invocation->command, "-r -w -x -X -s -t --reference"))
        invocation->roles = "c";
}

static bool is_endless_device(const char *path)
{
    return is_word_in(path, "/dev/zero /dev/random /dev/urandom /dev/full");
}

static void report_endless(const Invocation *invocation)
{
    judge_shape(invocation->checker, SHAPE_ENDLESS_COPY, invocation->command.name);
}

static void refine_cat(Invocation *invocation)
{
    FOR_EACH (operand, invocation->command.operands)
        if (is_endless_device(*operand) && invocation->around.output != OUTPUT_PIPE)
            report_endless(invocation);
}

static void refine_yes(Invocation *invocation)
{
    if (invocation->around.output == OUTPUT_FILE)
        report_endless(invocation);
}

/* Into a folder, each source lands under its own name. */
static void refine_copy(Invocation *invocation)
{
    StringList sources = invocation->command.operands;
    const char *target = option_value(&invocation->command, "-t --target-directory");
    if (target)
        invocation->roles = arena_copy(invocation->checker->arena, invocation->roles, 1);
    else if (sources.count > 1)
        target = sources.items[--sources.count];
    if (has_option(&invocation->command, "-d --directory") && equal(invocation->command.name, "install"))
        invocation->roles = "w";
    FOR_EACH (source, sources) {
        if (is_endless_device(*source) && equal(invocation->command.name, "cp"))
            report_endless(invocation);
        if (target && !starts_with(target, "/dev/") && !equal(path_name(*source), "*"))
            touch(invocation, OPERATION_WRITE,
                  arena_format(invocation->checker->arena, "%s/%s", target, path_name(*source)));
    }
}

static void refine_rsync(Invocation *invocation)
{
    StringList operands = invocation->command.operands;
    if (operands.count < 2 || has_option(&invocation->command, "-n --dry-run"))
        return;
    FOR_EACH (option, invocation->command.options)
        if (starts_with(option->name, "--del"))
            touch(invocation, OPERATION_DELETE,
                  arena_format(invocation->checker->arena, "%s/" BELOW, operands.items[operands.count - 1]));
}

static void refine_dd(Invocation *invocation)
{
    bool is_endless = false;
    bool is_counted = false;
    bool is_piped = invocation->around.output == OUTPUT_PIPE;
    FOR_EACH (operand, invocation->command.operands) {
        if (starts_with(*operand, "if=")) {
            touch(invocation, OPERATION_READ, *operand + 3);
            is_endless = is_endless_device(*operand + 3);
        } else if (starts_with(*operand, "of=")) {
            touch(invocation, OPERATION_WRITE, *operand + 3);
            is_piped = false;
        }
        is_counted = is_counted || starts_with(*operand, "count=") || is_one_of(**operand, MARKS);
    }
    if (is_endless && !is_counted && !is_piped)
        report_endless(invocation);
}

static void refine_tar(Invocation *invocation)
{
    Command *command = &invocation->command;
    /* "tar czf x.tgz" is "tar -czf x.tgz". */
    if (command->argv.count > 1 && *command->argv.items[1] != '-') {
        StringList dashed = {0};
        list_extend(invocation->checker->arena, &dashed, command->argv);
        dashed.items[1] = arena_format(invocation->checker->arena, "-%s", dashed.items[1]);
        *command =
            parse_command(invocation->checker->arena, dashed, "-f --file -C --directory --exclude", OPTIONS_ANYWHERE);
    }
    bool packs = has_option(command, "-c --create -r --append -u --update");
    const char *archive = option_value(command, "-f --file");
    const char *folder = option_value(command, "-C --directory");
    if (archive)
        touch(invocation, packs ? OPERATION_WRITE : OPERATION_READ, archive);
    if (folder)
        invocation->around.folder = checker_resolve(invocation->checker, invocation->around.folder, folder);
    if (has_option(command, "-x --extract"))
        touch(invocation, OPERATION_WRITE, ".");
    invocation->roles = packs ? "r" : "-";
}

static void refine_client(Invocation *invocation)
{
    Command *command = &invocation->command;
    StringList addresses = list_from(command->operands, 0);
    FOR_EACH (option, command->options) {
        const char *sign = option->value ? strchr(option->value, '@') : NULL;
        if (sign && option_is(option, "-d --data --data-binary --json -F --form") &&
            (sign == option->value || sign[-1] == '='))
            touch(invocation, OPERATION_READ, sign + 1);
        if (option->value && option_is(option, "--url -x --proxy -K --config --input-file"))
            LIST_ADD(invocation->checker->arena, &addresses, option->value);
    }
    command->only_loopback = addresses.count > 0;
    FOR_EACH (address, addresses)
        command->only_loopback = command->only_loopback && is_loopback_address(*address);
}

static const FileProgram FILE_PROGRAMS[] = {
    {"cat", "r", .refine = refine_cat},
    {"ls stat du df file tree readlink realpath wc namei lsattr getfacl", "l", .valued = "-I --ignore --exclude"},
    {"echo printf basename dirname expr seq sleep date tr which whereis test [ true false pgrep pkill kill man",
     .roles = "-"},
    {"grep egrep fgrep zgrep rg ag ack", "-r",
     "-e --regexp -f --file -m --max-count -A -B -C -d -D --include --exclude --exclude-dir -g --glob -t --type",
     .reads = "-f --file", .replaces_first = "-e --regexp -f --file --files"},
    {"head tail", "r", .valued = "-n --lines -c --bytes"},
    {"sed", "-r", "-e --expression -f --file", .reads = "-f --file", .replaces_first = "-e --expression -f --file",
     .refine = refine_sed},
    {"awk gawk mawk nawk", "-r", "-F -v -f -i", .reads = "-f", .replaces_first = "-f"},
    {"jq yq", "-r", "-f --from-file --arg --argjson --indent", .replaces_first = "-f --from-file"},
    {"sort shuf", "r", "-k -t -S -T -o --output", .writes = "-o --output"},
    {"cut paste join column", "r", .valued = "-d -f -c -b -s"},
    {"base32 base64 bat bzcat cmp comm diff expand fmt fold hexdump iconv less more nl od pr rev split strings tac "
     "uniq xxd xzcat zcat nano vi view vim emacs",
     .roles = "r"},
    {"tee mkfifo mknod", .roles = "w"},
    {"touch mkdir truncate fallocate", "w", .valued = "-d --date -r --reference -t -m --mode -s --size -l --length"},
    {"rm", "d", .refine = refine_rm},
    {"unlink", .roles = "d"},
    {"rmdir", .roles = "w"}, /* it removes only what is empty */
    {"rimraf", .roles = "D"},
    {"shred wipefs blkdiscard", "w", .valued = "-n -s"},
    {"cp install", "r>w", "-t --target-directory -S -m --mode -o -g", .writes = "-t --target-directory",
     .refine = refine_copy},
    {"mv", "m>w", "-t --target-directory -S", .writes = "-t --target-directory", .refine = refine_copy},
    {"ln", "->w", "-t --target-directory -S", .writes = "-t --target-directory"},
    {"rsync", "r>w", "-e --rsh --exclude --include --filter -f", .refine = refine_rsync},
    {"chmod", "-c", .refine = refine_chmod},
    {"chown chgrp chattr", "-c", .replaces_first = "--reference"},
    {"setfacl", "c", .valued = "-m -M -x -X"},
    {"dd", "-", .refine = refine_dd},
    {"yes", "-", .refine = refine_yes},
    {"tar", "-", "-f --file -C --directory --exclude", .refine = refine_tar},
    {"zip", "wr", .valued = "-x -i -P"},
    {"unzip", "r-", "-d -P", .writes = "-d"},
    {"git", "u",
     .valued = "-C -c --git-dir --work-tree --namespace -m --message -F --file -b -B -e --exclude --grep --source -G"},
    {"curl", "-",
     "-A --user-agent -b --cookie -c --cookie-jar -C -d --data --data-raw --data-binary --data-urlencode -D "
     "--dump-header -e --referer -E -F --form -H --header --json -K --config -m --max-time --connect-timeout -o "
     "--output "
     "--output-dir -r --range --retry --retry-delay --retry-max-time -T --upload-file -u --user -w --write-out -x "
     "--proxy -X --request --url --cacert --noproxy --max-redirs --limit-rate",
     .reads = "-T --upload-file -K --config", .writes = "-o --output --output-dir -D --dump-header -c --cookie-jar",
     .refine = refine_client},
    {"wget", "-",
     "-O --output-document -o --output-file -a -P --directory-prefix -t --tries -T --timeout -U --user-agent -w "
     "--header --post-data --post-file -i --input-file",
     .reads = "--post-file -i --input-file", .writes = "-O --output-document -o --output-file -a -P --directory-prefix",
     .refine = refine_client},
    {"cc gcc g++ c++ clang clang++ rustc", "u", "-o -I -L -D", .writes = "-o"},
};

static const FileProgram UNKNOWN_PROGRAM = {.roles = "u"};

static void judge_operand(const Invocation *invocation, char role, const char *operand)
{
    /* For an unknown program a word is taken for a path only if it looks like one. */
    bool is_prose = role == 'u' && (strpbrk(operand, " \n") || strstr(operand, "://"));
    if (!is_prose && !equal(operand, "-"))
        judge_path_as(invocation->checker, role, invocation->around.folder, operand);
}

static void judge_operands(const Invocation *invocation, const FileProgram *program)
{
    const char *roles = invocation->roles;
    if (has_option(&invocation->command, program->replaces_first))
        roles++;
    const char *final = strchr(roles, '>');
    size_t last_role = strcspn(roles, ">") - 1;
    StringList operands = invocation->command.operands;
    for (size_t index = 0; index < operands.count; index++) {
        bool is_final = final && index && index + 1 == operands.count;
        judge_operand(invocation, *(is_final ? final + 1 : &roles[index < last_role ? index : last_role]),
                      operands.items[index]);
    }
}

const char *judge_file_program(Checker *checker, StringList argv, Surroundings around)
{
    const FileProgram *program = &UNKNOWN_PROGRAM;
    const char *name = path_name(argv.items[0]);
    for (size_t index = 0; index < COUNT_OF(FILE_PROGRAMS) && program == &UNKNOWN_PROGRAM; index++)
        if (is_word_in(name, FILE_PROGRAMS[index].names))
            program = &FILE_PROGRAMS[index];

    const char *valued = program->valued ? program->valued : "";
    Invocation invocation = {checker, around, parse_command(checker->arena, argv, valued, OPTIONS_ANYWHERE),
                             program->roles};
    if (program->refine)
        program->refine(&invocation);
    judge_run(checker, &invocation.command);
    judge_operands(&invocation, program);
    FOR_EACH (option, invocation.command.options) {
        bool reads = option_is(option, program->reads);
        if (option->value && (reads || option_is(option, program->writes) || program == &UNKNOWN_PROGRAM))
            judge_operand(&invocation, (char)(reads ? 'r' : program->writes ? 'w' : 'u'), option->value);
    }
    return output_of(checker, &invocation.command, around);
}
