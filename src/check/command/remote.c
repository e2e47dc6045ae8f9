/* Programs that connect to an address in their arguments, other than curl and wget. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"

#include <ctype.h>

typedef struct {
    const char *names;
    OptionSyntax syntax;
    /* Options that lead somewhere else than the operands say, or that serve a program. */
    const char *indirect;
    bool (*is_loopback)(const Command *command);
} Client;

static bool first_is_loopback(const Command *command)
{
    return command->operands.count && is_loopback_address(command->operands.items[0]);
}

static bool all_are_loopback(const Command *command)
{
    FOR_EACH (operand, command->operands)
        if (!is_loopback_address(*operand))
            return false;
    return command->operands.count;
}

/* A Unix socket is no other machine, and with -h it connects nowhere. */
static bool netcat_is_loopback(const Command *command)
{
    return has_option(command, "-U --unixsock") || first_is_loopback(command) ||
           (!command->operands.count && has_option(command, "-h --help --version"));
}

/* HTTPie takes a method before the URL, and ":8000/path" for localhost. */
static bool httpie_is_loopback(const Command *command)
{
    StringList operands = command->operands;
    bool has_method = operands.count > 1 && !operands.items[0][strspn(operands.items[0], "ABCDEGHILNOPSTU")];
    const char *url = operands.count ? operands.items[has_method] : "";
    return is_loopback_address(url) ||
           (*url == ':' && is_known(url) && (!url[1] || url[1] == '/' || isdigit((unsigned char)url[1])));
}

/* Each of socat's two addresses is KIND:PARAMETERS,OPTIONS. */
static bool socat_is_loopback(const Command *command)
{
    static const char *const kinds[] = {"tcp:", "tcp4:", "tcp6:", "tcp-connect:", "udp:", "udp4:", "udp6:"};
    unsigned connections = 0;
    FOR_EACH (address, command->operands) {
        bool connects = false;
        for (size_t index = 0; index < COUNT_OF(kinds); index++)
            connects = connects || (strncasecmp(*address, kinds[index], strlen(kinds[index])) == 0 &&
                                    is_loopback_address(*address + strlen(kinds[index])) && !strstr(*address, "!!"));
        if (!connects && !is_word_in(*address, "- STDIO stdio STDIN stdin STDOUT stdout /dev/null"))
            return false;
        connections += connects;
    }
    return connections;
}

static const Client CLIENTS[] = {
    {"nc ncat netcat nc.openbsd nc.traditional",
     {"-c -e -g -G -i -I -m -M -o -O -p -P -q -s -T -V -w -W -x -X --exec --sh-exec --lua-exec --proxy --wait "
      "--idle-timeout --source --source-port --output"},
     "-c -e -x --exec --sh-exec --lua-exec --proxy",
     netcat_is_loopback},
    {"telnet", {"-b -e -l -n -S -X"}, NULL, first_is_loopback},
    {"socat", {"-b -t -T -lf -lp -L -W", .has_whole_words = true}, NULL, socat_is_loopback},
    {"http https",
     {"-a --auth -A --auth-type -o --output -p --print -s --style --pretty --timeout --session --verify --raw --proxy"},
     "--proxy",
     httpie_is_loopback},
    {"lynx w3m", {"-cols -T -o", .has_whole_words = true}, NULL, all_are_loopback},
    {"aria2c",
     {"-d --dir -o --out -x -s -j -k -i --input-file"},
     "-i --input-file --all-proxy --http-proxy --https-proxy",
     all_are_loopback},
};

/* Git sends the name of a service and one path, which it quotes. Git LFS adds "upload" or "download". */
static bool asks_for_git(Arena *arena, StringList words)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._~+@:- ";
    const char *line = list_join(arena, words, " ");
    const char *path = strchrnul(line, ' ');
    if (!*path || !is_known(line) ||
        !is_word_in(text_copy(arena, text_between(line, path)),
                    "git-upload-pack git-receive-pack git-upload-archive git-lfs-authenticate git-lfs-transfer"))
        return false;
    /* The remote shell must find no second command. Git writes ' and ! outside the quotes, with a backslash. */
    for (const char *at = path; *(at += strspn(at, plain)); at++) {
        if (*at == '\'')
            at = strchr(at + 1, '\'');
        else
            at = *at == '\\' && is_one_of(at[1], "'!") ? at + 1 : NULL;
        if (!at)
            return false;
    }
    return true;
}

static bool opens_tunnel(const Command *command)
{
    FOR_EACH (option, command->options) {
        const char *value = equal(option->name, "-o") ? option->value : "";
        if (option->is_guess || !is_known(value) || strcasestr(value, "LocalForward") ||
            strcasestr(value, "RemoteForward") || strcasestr(value, "DynamicForward"))
            return true;
    }
    return has_option(command, "-D -L -N -R -s -w -W");
}

/* Options may stand on both sides of the destination. The first word after that starts the remote command. */
static Command parse_ssh(Arena *arena, StringList argv)
{
    OptionSyntax syntax = {
        "", "1246aACfgGkKMnNqstTvVxXyYb:B:c:D:e:E:F:i:I:J:l:L:m:o:O:p:P:Q:R:S:w:W:", .order = OPTIONS_FIRST};
    Command command = parse_by_syntax(arena, argv, syntax);
    if (!command.operands.count)
        return command;
    Command rest = parse_by_syntax(arena, command.operands, syntax);
    FOR_EACH (option, rest.options)
        LIST_ADD(arena, &command.options, *option);
    /* With -G it connects nowhere. Git runs that to learn which ssh it has. */
    command.is_for_git = has_option(&command, "-G") || (asks_for_git(arena, rest.operands) && !opens_tunnel(&command));
    return command;
}

const char *judge_remote(Checker *checker, StringList argv, Surroundings around)
{
    const char *name = path_name(argv.items[0]);
    const Client *client = NULL;
    for (size_t index = 0; index < COUNT_OF(CLIENTS) && !client; index++)
        client = is_word_in(name, CLIENTS[index].names) ? &CLIENTS[index] : NULL;
    if (!client && !equal(name, "ssh"))
        return NULL;
    Command command = client ? parse_by_syntax(checker->arena, argv, client->syntax) : parse_ssh(checker->arena, argv);
    command.only_loopback = client && !has_option(&command, client->indirect) && client->is_loopback(&command);
    judge_run(checker, &command);
    FOR_EACH (operand, command.operands)
        judge_argument(checker, 'u', around.folder, *operand);
    /* Git's ssh may use a key, which is there only if the operator has shown it. */
    FOR_EACH (option, command.options)
        if (option->value && !(command.is_for_git && equal(option->name, "-i")))
            judge_argument(checker, 'u', around.folder, option->value);
    return output_of(checker, &command, around);
}
