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
    const FileProgram *program;
} Invocation;

struct FileProgram {
    const char *names;
    /* A letter of judge_path_as for each operand, the last for all the rest. After '>', that of the final operand. */
    const char *roles;
    OptionSyntax syntax;
    const char *reads; /* the options whose value is a file that is read */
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

static void refine_tee(Invocation *invocation)
{
    if (has_option(&invocation->command, "-a --append"))
        invocation->roles = "w";
}

/* Some of jq's options take a name and a value. yq takes a subcommand before the filter. */
static void refine_jq(Invocation *invocation)
{
    StringList argv = invocation->command.argv;
    StringList rest = {0};
    for (size_t index = 0; index < argv.count; index++) {
        const char *word = argv.items[index];
        bool names_file = is_word_in(word, "--slurpfile --rawfile --argfile");
        if (names_file && index + 2 < argv.count)
            touch(invocation, OPERATION_READ, argv.items[index + 2]);
        if (names_file || is_word_in(word, "--arg --argjson"))
            index += 2;
        else if (index != 1 || !is_word_in(word, "e eval ea eval-all"))
            LIST_ADD(invocation->checker->arena, &rest, word);
    }
    invocation->command = parse_by_syntax(invocation->checker->arena, rest, invocation->program->syntax);
    invocation->command.argv = argv;
    if (has_option(&invocation->command, "--args --jsonargs"))
        invocation->roles = "--";
}

/* The patterns after -x or -i run up to the next option. */
static void refine_zip(Invocation *invocation)
{
    StringList argv = invocation->command.argv;
    StringList rest = {0};
    bool is_pattern = false;
    FOR_EACH (word, argv) {
        is_pattern = **word == '-' ? is_word_in(*word, "-x -i --exclude --include") : is_pattern;
        if (!is_pattern)
            LIST_ADD(invocation->checker->arena, &rest, *word);
    }
    invocation->command.operands =
        parse_by_syntax(invocation->checker->arena, rest, invocation->program->syntax).operands;
}

/* An operand such as "name=value" sets a variable. */
static void refine_awk(Invocation *invocation)
{
    StringList operands = invocation->command.operands;
    invocation->command.operands = (StringList){0};
    FOR_EACH (operand, operands) {
        bool is_program =
            operand == operands.items && !has_option(&invocation->command, invocation->program->replaces_first);
        if (is_program || (*operand)[strcspn(*operand, "=/.")] != '=')
            LIST_ADD(invocation->checker->arena, &invocation->command.operands, *operand);
    }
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
            judge_making(invocation->checker, invocation->around.folder,
                         arena_format(invocation->checker->arena, "%s/%s", target, path_name(*source)));
    }
}

static void refine_rsync(Invocation *invocation)
{
    StringList operands = invocation->command.operands;
    /* A colon before any slash names another machine. No wildcard can say that, so rules look for this option. */
    FOR_EACH (operand, operands)
        if ((*operand)[strcspn(*operand, ":/")] == ':')
            LIST_ADD(invocation->checker->arena, &invocation->command.options, (Option){"--rsh"});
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

/* "tar xfC x.tar out" is "tar -x -f x.tar -C out". */
static StringList with_dashes(Arena *arena, StringList argv, const char *letters)
{
    StringList dashed = {0};
    size_t next = 2;
    LIST_ADD(arena, &dashed, argv.items[0]);
    for (const char *letter = argv.items[1]; *letter; letter++) {
        const char *known = strchr(letters, *letter);
        LIST_ADD(arena, &dashed, arena_format(arena, "-%c", *letter));
        if (known && known[1] == ':' && next < argv.count)
            LIST_ADD(arena, &dashed, argv.items[next++]);
    }
    list_extend(arena, &dashed, list_from(argv, next));
    return dashed;
}

static void refine_tar(Invocation *invocation)
{
    Command *command = &invocation->command;
    if (command->argv.count > 1 && *command->argv.items[1] != '-')
        *command =
            parse_by_syntax(invocation->checker->arena,
                            with_dashes(invocation->checker->arena, command->argv, invocation->program->syntax.letters),
                            invocation->program->syntax);
    bool packs = has_option(command, "-c --create -r --append -u --update");
    const char *archive = option_value(command, "-f --file");
    const char *folder = option_value(command, "-C --directory");
    if (archive && !equal(archive, "-"))
        touch(invocation, packs ? OPERATION_WRITE : OPERATION_READ, archive);
    if (folder)
        invocation->around.folder = checker_resolve(invocation->checker, invocation->around.folder, folder);
    if (has_option(command, "-x --extract") && !has_option(command, "-O --to-stdout --to-command"))
        touch(invocation, OPERATION_WRITE, ".");
    invocation->roles = packs ? "r" : "-";
}

static void refine_client(Invocation *invocation)
{
    Command *command = &invocation->command;
    StringList addresses = {0};
    /* These programs have hundreds of options. Both lists are in the order of the command. */
    StringList values = command->possible_values;
    FOR_EACH (operand, command->operands) {
        bool may_be_value = values.count && values.items[0] == *operand;
        values = list_from(values, may_be_value);
        if (!may_be_value || strstr(*operand, "://") || !is_known(*operand) || is_loopback_address(*operand))
            LIST_ADD(invocation->checker->arena, &addresses, *operand);
    }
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
    {"ls stat du df file tree readlink realpath wc namei lsattr getfacl", "l", {"-I --ignore --exclude"}},
    {"echo printf basename dirname expr seq sleep date tr which whereis test [ true false pgrep pkill kill man",
     .roles = "-"},
    {"grep egrep fgrep zgrep",
     "-r",
     {"--regexp --file --max-count --after-context --before-context --context --devices --directories --include "
      "--exclude --exclude-dir --exclude-from --label --binary-files --group-separator",
      "e:f:m:A:B:C:d:D:abcEFGhHiIlLnoPqrRsTUvVwxyzZ0123456789"},
     .reads = "-f --file",
     .replaces_first = "-e --regexp -f --file"},
    {"rg",
     "-r",
     {"--regexp --file --max-count --after-context --before-context --context --glob --iglob --type --type-not "
      "--type-add --replace --threads --max-columns --max-depth --max-filesize --encoding --color --colors --sort "
      "--sortr --ignore-file --engine --pre",
      "e:f:m:A:B:C:d:E:g:j:M:r:t:T:abcFhHiIlLnNopPqsSuUvVwxz0."},
     .reads = "-f --file",
     .replaces_first = "-e --regexp -f --file --files"},
    {"ag ack", "-r", {"-m --max-count -A -B -C -g -G --depth --ignore --ignore-dir --type"}, .replaces_first = "-g"},
    {"head tail", "r", {"-n --lines -c --bytes"}},
    {"sed",
     "-r",
     {"--expression --file --line-length", "e:f:l:i::bcEnrsuz"},
     .reads = "-f --file",
     .replaces_first = "-e --expression -f --file",
     .refine = refine_sed},
    {"awk gawk mawk nawk",
     "-r",
     {"--field-separator --assign --file --source --include", "e:f:F:i:l:v:W:E:bcMnNOPrsSV"},
     .reads = "-f --file",
     .replaces_first = "-e --source -f --file",
     .refine = refine_awk},
    {"jq yq", "-r", {"-f --from-file -L -I -o -p --indent"}, .replaces_first = "-f --from-file", .refine = refine_jq},
    {"sort",
     "r",
     {"--key --field-separator --buffer-size --temporary-directory --output --parallel", "k:o:S:t:T:bcCdfghimMnrRsuVz"},
     .writes = "-o --output"},
    {"shuf", "r", {"--input-range --head-count --output --random-source", "i:n:o:erz"}, .writes = "-o --output"},
    {"cut paste join column", "r", {"-d --delimiter --delimiters -f --fields -c -b -s"}},
    {"diff", "r", {"-x --exclude -X --exclude-from -I --ignore-matching-lines -L --label -F -C -U -W"}},
    {"base32 base64 bat bzcat cmp comm expand fmt fold hexdump iconv more nl od pr rev strings tac "
     "xzcat zcat nano vi view vim emacs",
     .roles = "r"},
    {"less", "r", {"-b -h -j -p --pattern -P -t -x -y -z"}},
    {"split",
     "rw",
     {"-a --suffix-length -b --bytes -C --line-bytes -l --lines -n --number -t --separator --additional-suffix "
      "--filter"}},
    {"uniq", "rn", {"-f --skip-fields -s --skip-chars -w --check-chars"}},
    {"xxd", "rw", {"-c -cols -g -groupsize -l -len -n -name -o -s -seek -R", .has_whole_words = true}},
    {"mount", "u", {"-t --types -o --options -O"}},
    {"tee", "n", .refine = refine_tee},
    {"mkdir", "n", {"-m --mode"}},
    {"mkfifo mknod", "w", {"-m --mode"}},
    {"touch truncate fallocate", "w", {"-d --date -r --reference -t --time -s --size -l --length --offset"}},
    {"rm", "d", .refine = refine_rm},
    {"unlink", .roles = "d"},
    {"rmdir", .roles = "w"}, /* it removes only what is empty */
    {"rimraf", .roles = "D"},
    {"shred wipefs blkdiscard", "w", {"-n --iterations -s --size --random-source"}},
    {"cp install",
     "r>n",
     {"--target-directory --suffix --mode --owner --group --no-preserve --sparse", "t:S:m:o:g:abcCdDfHilLnpPrRsTuvxZ"},
     .writes = "-t --target-directory",
     .refine = refine_copy},
    {"mv",
     "m>n",
     {"--target-directory --suffix", "t:S:bfinTuvZ"},
     .writes = "-t --target-directory",
     .refine = refine_copy},
    {"ln", "->w", {"--target-directory --suffix", "t:S:bdfFiLnPrsTv"}, .writes = "-t --target-directory"},
    {"rsync",
     "r>w",
     {"-e --rsh -f --filter -B -M -T --exclude --include --exclude-from --include-from --files-from --chmod --chown "
      "--link-dest --compare-dest --copy-dest --backup-dir --suffix --log-file --out-format --max-size --min-size "
      "--bwlimit --timeout --contimeout --info --debug --port --temp-dir --partial-dir --modify-window --max-delete "
      "--block-size --compress-level --rsync-path --password-file --usermap --groupmap"},
     .refine = refine_rsync},
    {"chmod", "-c", {"--reference"}, .refine = refine_chmod},
    {"chown chgrp chattr", "-c", {"--reference"}, .replaces_first = "--reference"},
    {"setfacl", "c", {"-m -M -x -X"}},
    {"dd", "-", .refine = refine_dd},
    {"yes", "-", .refine = refine_yes},
    {"tar",
     "-",
     {"--file --directory --exclude --exclude-from --files-from --transform --strip-components --owner --group "
      "--mtime --mode --sort --format --use-compress-program --to-command",
      "b:C:f:F:g:H:I:K:L:N:T:V:X:aABcdGhijJklmMnoOpPrRsStuUvwWxzZ"},
     .refine = refine_tar},
    {"zip", "wr", {"-b -n -P -t -Z"}, .refine = refine_zip},
    {"unzip", "r-", {"", "d:P:O:I:abcCDfjKlLMnopqtTuUvVWxXzZ"}, .writes = "-d"},
    {"curl",
     "-",
     {"--user-agent --cookie --cookie-jar --continue-at --data --data-raw --data-ascii --data-binary --data-urlencode "
      "--dump-header --referer --cert --key --form --form-string --header --json --config --max-time "
      "--connect-timeout --output --output-dir --range --retry --retry-delay --retry-max-time --upload-file --user "
      "--write-out --proxy --request --url --url-query --cacert --noproxy --max-redirs --limit-rate --max-filesize "
      "--oauth2-bearer --proto --trace --trace-ascii --stderr",
      "A:b:c:C:d:D:e:E:F:H:K:m:o:P:Q:r:t:T:u:U:w:x:X:y:Y:z:aBfgGhiIjJklLMnNOpqRsSvVZ012346#"},
     .reads = "-T --upload-file -K --config",
     .writes = "-o --output --output-dir -D --dump-header -c --cookie-jar",
     .refine = refine_client},
    {"wget",
     "-",
     {"--output-document --output-file --directory-prefix --tries --timeout --user-agent --wait --waitretry --header "
      "--post-data --post-file --body-data --method --input-file --user --password --level --accept --reject",
      "a:A:B:D:e:i:I:l:n:o:O:P:Q:R:t:T:U:w:X:bcdEFhHkKLmNpqrSvVx46"},
     .reads = "--post-file -i --input-file",
     .writes = "-O --output-document -o --output-file -a -P --directory-prefix",
     .refine = refine_client},
    {"cc c++ gcc g++ gfortran clang clang++ rustc",
     "u",
     {"-o -I -L -D -U -x -isystem -iquote -idirafter -isysroot -MF -MT -MQ -Xlinker", .has_whole_words = true},
     .writes = "-o"},
};

static const FileProgram UNKNOWN_PROGRAM = {.roles = "u"};

void judge_argument(Checker *checker, char role, const char *folder, const char *word)
{
    /* For an unknown program a word is taken for a path only if it looks like one. */
    bool is_prose = role == 'u' && (strpbrk(word, " \n") || strstr(word, "://"));
    if (!is_prose && !equal(word, "-"))
        judge_path_as(checker, role, folder, word);
}

/* In a library search path, $ORIGIN is the folder of the program that is built. The tool only records the path. */
static bool is_run_path(const Invocation *invocation, const char *word)
{
    const char *name = invocation->command.name;
    return (strstr(word, "$ORIGIN/") || strstr(word, "${ORIGIN}/")) &&
           (is_word_in(name, "ld mold patchelf chrpath cmake meson configure") || starts_with(name, "ld.") ||
            ends_with(name, "-ld"));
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
        if (!is_run_path(invocation, operands.items[index]))
            judge_argument(invocation->checker, *(is_final ? final + 1 : &roles[index < last_role ? index : last_role]),
                           invocation->around.folder, operands.items[index]);
    }
}

const char *judge_file_program(Checker *checker, StringList argv, Surroundings around)
{
    const FileProgram *program = &UNKNOWN_PROGRAM;
    const char *name = path_name(argv.items[0]);
    for (size_t index = 0; index < COUNT_OF(FILE_PROGRAMS) && program == &UNKNOWN_PROGRAM; index++)
        if (is_word_in(name, FILE_PROGRAMS[index].names))
            program = &FILE_PROGRAMS[index];

    Invocation invocation = {checker, around, parse_by_syntax(checker->arena, argv, program->syntax), program->roles,
                             program};
    if (program->refine)
        program->refine(&invocation);
    judge_run(checker, &invocation.command);
    judge_operands(&invocation, program);
    FOR_EACH (option, invocation.command.options) {
        bool reads = option_is(option, program->reads);
        checker->is_guessing = option->is_guess;
        if (option->value && !is_run_path(&invocation, option->value) &&
            (reads || option_is(option, program->writes) || program == &UNKNOWN_PROGRAM))
            judge_argument(checker,
                           (char)(reads             ? 'r'
                                  : program->writes ? 'w'
                                                    : 'u'),
                           invocation.around.folder, option->value);
    }
    checker->is_guessing = false;
    return output_of(checker, &invocation.command, around);
}
