#include "check/bash/tokens.h"

#include "check/bash/words.h"

enum { OPENER_TO_CLOSER = TOKEN_FI - TOKEN_IF };

typedef struct {
    Token opener;
    bool closes_loop; /* the braces of "for x; { ...; }" */
} Open;

typedef struct {
    Lexer *lexer;
    const char *at; /* where the token being read starts */
    TokenList tokens;
    LIST_OF(Open) open;
    Statement *closed;    /* the compound command that a redirection would belong to */
    const char *function; /* whose body comes next */
    bool has_prefix;      /* '!' or 'time' was dropped, and may stand alone */
} Tokenizer;

static _Noreturn void unexpected(const Tokenizer *tokenizer)
{
    Lexer *lexer = tokenizer->lexer;
    Text token = text_between(tokenizer->at, lexer->at > tokenizer->at ? lexer->at : lexer->at + 1);
    if (tokenizer->at == lexer->end || *tokenizer->at == '\n')
        lexer_fail(lexer, tokenizer->at, "the command ends too early");
    lexer_fail(
        lexer, tokenizer->at,
        arena_format(lexer->arena, "'%s' is not expected here", text_copy(lexer->arena, utf8_prefix(token, 30))));
}

static TokenKind last_kind(const Tokenizer *tokenizer)
{
    return tokenizer->tokens.count ? tokenizer->tokens.items[tokenizer->tokens.count - 1].kind : TOKEN_START;
}

static bool after_command(const Tokenizer *tokenizer)
{
    return last_kind(tokenizer) == TOKEN_COMMAND || last_kind(tokenizer) >= TOKEN_FI;
}

static TokenKind innermost(const Tokenizer *tokenizer)
{
    return tokenizer->open.count ? tokenizer->open.items[tokenizer->open.count - 1].opener.kind : TOKEN_START;
}

static Token emit(Tokenizer *tokenizer, TokenKind kind, Statement *statement)
{
    Token token = {kind, !tokenizer->open.count, tokenizer->at, statement};
    LIST_ADD(tokenizer->lexer->arena, &tokenizer->tokens, token);
    tokenizer->closed = NULL;
    tokenizer->has_prefix = false;
    return token;
}

static Statement *new_statement(const Tokenizer *tokenizer, StatementKind kind)
{
    Statement *statement = NEW(tokenizer->lexer->arena, Statement);
    statement->kind = kind;
    statement->source = text_between(tokenizer->at, tokenizer->lexer->at);
    return statement;
}

static Statement *start_command(Tokenizer *tokenizer, StatementKind kind)
{
    if (after_command(tokenizer) || (tokenizer->function && kind == STATEMENT_COMMAND))
        unexpected(tokenizer);
    Statement *statement = new_statement(tokenizer, kind);
    statement->function = tokenizer->function;
    tokenizer->function = NULL;
    return statement;
}

static void end_command(Tokenizer *tokenizer)
{
    if (tokenizer->has_prefix)
        emit(tokenizer, TOKEN_COMMAND, start_command(tokenizer, STATEMENT_TEST));
    if (after_command(tokenizer))
        emit(tokenizer, TOKEN_SEMICOLON, NULL);
}

static void emit_operator(Tokenizer *tokenizer, TokenKind kind)
{
    if (!after_command(tokenizer))
        unexpected(tokenizer);
    emit(tokenizer, kind, NULL);
}

/* Before a keyword such as 'then' or 'done', whose list of commands may not be empty. */
static void end_list(Tokenizer *tokenizer, TokenKind opener)
{
    if (tokenizer->has_prefix)
        unexpected(tokenizer);
    end_command(tokenizer);
    TokenKind last = last_kind(tokenizer);
    bool may_be_empty = opener == TOKEN_CASE && (last == TOKEN_PATTERN || last == TOKEN_END_OF_ITEM || last == opener);
    if (innermost(tokenizer) != opener || tokenizer->function ||
        (last != TOKEN_SEMICOLON && last != TOKEN_AMPERSAND && !may_be_empty))
        unexpected(tokenizer);
}

static Statement *open_compound(Tokenizer *tokenizer, TokenKind opener, StatementKind kind)
{
    Statement *statement = start_command(tokenizer, kind);
    Token token = emit(tokenizer, opener, statement);
    lexer_descend(tokenizer->lexer);
    LIST_ADD(tokenizer->lexer->arena, &tokenizer->open, (Open){.opener = token});
    return statement;
}

static void close_compound(Tokenizer *tokenizer, TokenKind opener)
{
    end_list(tokenizer, opener);
    if (opener == TOKEN_CASE && last_kind(tokenizer) != TOKEN_END_OF_ITEM && last_kind(tokenizer) != TOKEN_CASE)
        emit(tokenizer, TOKEN_END_OF_ITEM, NULL);
    emit(tokenizer, (TokenKind)(opener + OPENER_TO_CLOSER), NULL);
    Open open = tokenizer->open.items[--tokenizer->open.count];
    tokenizer->lexer->depth--;
    tokenizer->closed = open.opener.statement;
    tokenizer->closed->source = text_between(open.opener.at, tokenizer->lexer->at);
    if (open.closes_loop)
        close_compound(tokenizer, TOKEN_WHILE);
}

static Word *require_word(Tokenizer *tokenizer)
{
    lexer_skip_blanks(tokenizer->lexer);
    tokenizer->at = tokenizer->lexer->at;
    if (!lexer_sees_word(tokenizer->lexer))
        unexpected(tokenizer);
    return read_word(tokenizer->lexer, WORD_PLAIN);
}

static bool take_keyword(Lexer *lexer, const char *keyword)
{
    lexer_skip_blanks(lexer);
    const char *start = lexer->at;
    if (lexer_take(lexer, keyword) && !lexer_sees_word(lexer))
        return true;
    lexer->at = start;
    return false;
}

static void read_loop_words(Tokenizer *tokenizer, Statement *head)
{
    Lexer *lexer = tokenizer->lexer;
    head->variable = word_plain(require_word(tokenizer));
    lexer_skip_lines(lexer);
    if (!take_keyword(lexer, "in")) {
        head->words = word_of_template(lexer, text_of("$@"));
        return;
    }
    Word **tail = &head->words;
    for (lexer_skip_blanks(lexer); lexer_sees_word(lexer); lexer_skip_blanks(lexer)) {
        *tail = read_word(lexer, WORD_PLAIN);
        tail = &(*tail)->next;
    }
}

/* Every loop goes to tree-sitter as a while loop, with its head in the place of the condition. */
static void read_for(Tokenizer *tokenizer)
{
    Lexer *lexer = tokenizer->lexer;
    open_compound(tokenizer, TOKEN_WHILE, STATEMENT_LOOP);
    Statement *head = new_statement(tokenizer, STATEMENT_FOR);
    lexer_skip_blanks(lexer);
    head->words = read_arithmetic(lexer);
    if (!head->words)
        read_loop_words(tokenizer, head);
    head->source = text_between(head->source.start, lexer->at);
    emit(tokenizer, TOKEN_COMMAND, head);
    emit(tokenizer, TOKEN_SEMICOLON, NULL);

    lexer_skip_blanks(lexer);
    lexer_take(lexer, ";");
    lexer_skip_lines(lexer);
    tokenizer->at = lexer->at;
    bool in_braces = take_keyword(lexer, "{");
    if (!in_braces && !take_keyword(lexer, "do"))
        unexpected(tokenizer);
    emit(tokenizer, TOKEN_DO, NULL);
    if (in_braces) {
        open_compound(tokenizer, TOKEN_OPEN_BRACE, STATEMENT_GROUP);
        tokenizer->open.items[tokenizer->open.count - 1].closes_loop = true;
    }
}

static void read_pattern(Tokenizer *tokenizer)
{
    Lexer *lexer = tokenizer->lexer;
    lexer_skip_lines(lexer);
    tokenizer->at = lexer->at;
    if (take_keyword(lexer, "esac")) {
        close_compound(tokenizer, TOKEN_CASE);
        return;
    }
    Statement *pattern = new_statement(tokenizer, STATEMENT_TEST);
    lexer_take(lexer, "(");
    Word **tail = &pattern->words;
    do {
        *tail = require_word(tokenizer);
        tail = &(*tail)->next;
        lexer_skip_blanks(lexer);
    } while (lexer_take(lexer, "|"));
    tokenizer->at = lexer->at;
    if (!lexer_take(lexer, ")"))
        unexpected(tokenizer);
    emit(tokenizer, TOKEN_PATTERN, pattern);
}

static void read_case(Tokenizer *tokenizer)
{
    Statement *branches = open_compound(tokenizer, TOKEN_CASE, STATEMENT_BRANCHES);
    branches->words = require_word(tokenizer);
    lexer_skip_lines(tokenizer->lexer);
    tokenizer->at = tokenizer->lexer->at;
    if (!take_keyword(tokenizer->lexer, "in"))
        unexpected(tokenizer);
    read_pattern(tokenizer);
}

static void emit_test(Tokenizer *tokenizer, Word *words)
{
    Statement *test = start_command(tokenizer, STATEMENT_TEST);
    test->words = words;
    emit(tokenizer, TOKEN_COMMAND, test);
    tokenizer->closed = test;
}

static void read_conditional(Tokenizer *tokenizer)
{
    Lexer *lexer = tokenizer->lexer;
    Word *words = NULL;
    Word **tail = &words;
    WordMode mode = WORD_PLAIN;
    for (lexer_skip_lines(lexer); !take_keyword(lexer, "]]"); lexer_skip_lines(lexer)) {
        if (lexer_sees_word(lexer) || (mode == WORD_REGEX && is_one_of(lexer_peek(lexer), "(|"))) {
            *tail = read_word(lexer, mode);
            mode = equal(word_plain(*tail), "=~") ? WORD_REGEX : WORD_PLAIN;
            tail = &(*tail)->next;
        } else if (is_one_of(lexer_peek(lexer), "()<>")) {
            lexer->at++;
        } else if (!lexer_take(lexer, "&&") && !lexer_take(lexer, "||")) {
            lexer_fail(lexer, tokenizer->at, "the closing ]] is missing");
        }
    }
    emit_test(tokenizer, words);
}

static bool take_empty_parentheses(Lexer *lexer)
{
    const char *start = lexer->at;
    lexer_skip_blanks(lexer);
    if (lexer_take(lexer, "(") && (lexer_skip_blanks(lexer), lexer_take(lexer, ")")))
        return true;
    lexer->at = start;
    return false;
}

static void start_function(Tokenizer *tokenizer, const Word *name)
{
    start_command(tokenizer, STATEMENT_COMMAND);
    tokenizer->function = text_copy(tokenizer->lexer->arena, name->source);
    tokenizer->has_prefix = false;
}

static void drop_prefix(Tokenizer *tokenizer)
{
    start_command(tokenizer, STATEMENT_COMMAND);
    tokenizer->has_prefix = true;
}

/* "coproc NAME { ...; }" has a name only before a compound command. */
static void drop_coprocess_name(Lexer *lexer)
{
    static const char *const openers[] = {"{", "if", "while", "until", "for", "select", "case", "[["};
    lexer_skip_blanks(lexer);
    Lexer probe = *lexer;
    for (int words = 0; words < 2; words++) {
        Lexer here = probe;
        bool is_compound = lexer_sees(&probe, "(");
        for (size_t index = 0; index < COUNT_OF(openers) && !is_compound; index++)
            is_compound = take_keyword(&probe, openers[index]);
        if (is_compound) {
            lexer->at = here.at;
            return;
        }
        while (lexer_sees_word(&probe) && !is_one_of(lexer_peek(&probe), "$`'\"\\<>"))
            probe.at++;
        lexer_skip_blanks(&probe);
    }
}

static bool read_block_keyword(Tokenizer *tokenizer, const char *word)
{
    static const struct {
        const char *word;
        TokenKind token;
        TokenKind opener;
        StatementKind opens;
    } keywords[] = {
        {"if", TOKEN_IF, TOKEN_IF, STATEMENT_BRANCHES},
        {"then", TOKEN_THEN, .opener = TOKEN_IF},
        {"elif", TOKEN_ELIF, .opener = TOKEN_IF},
        {"else", TOKEN_ELSE, .opener = TOKEN_IF},
        {"fi", TOKEN_FI, .opener = TOKEN_IF},
        {"while", TOKEN_WHILE, TOKEN_WHILE, STATEMENT_LOOP},
        {"until", TOKEN_WHILE, TOKEN_WHILE, STATEMENT_LOOP},
        {"do", TOKEN_DO, .opener = TOKEN_WHILE},
        {"done", TOKEN_DONE, .opener = TOKEN_WHILE},
        {"esac", TOKEN_ESAC, .opener = TOKEN_CASE},
        {"{", TOKEN_OPEN_BRACE, TOKEN_OPEN_BRACE, STATEMENT_GROUP},
        {"}", TOKEN_CLOSE_BRACE, .opener = TOKEN_OPEN_BRACE},
    };
    size_t index = 0;
    while (!equal(keywords[index].word, word))
        if (++index == COUNT_OF(keywords))
            return false;
    if (keywords[index].token == keywords[index].opener) {
        open_compound(tokenizer, keywords[index].opener, keywords[index].opens);
    } else if (keywords[index].token >= TOKEN_FI) {
        close_compound(tokenizer, keywords[index].opener);
    } else {
        end_list(tokenizer, keywords[index].opener);
        emit(tokenizer, keywords[index].token, NULL);
    }
    return true;
}

static bool read_keyword(Tokenizer *tokenizer, const char *word)
{
    Lexer *lexer = tokenizer->lexer;
    if (is_word_in(word, "for select")) {
        read_for(tokenizer);
    } else if (equal(word, "case")) {
        read_case(tokenizer);
    } else if (equal(word, "[[")) {
        read_conditional(tokenizer);
    } else if (equal(word, "function")) {
        start_function(tokenizer, require_word(tokenizer));
        take_empty_parentheses(lexer);
    } else if (equal(word, "time") && last_kind(tokenizer) != TOKEN_PIPE) {
        drop_prefix(tokenizer);
        take_keyword(lexer, "-p");
        take_keyword(lexer, "--");
    } else if (equal(word, "coproc")) {
        start_command(tokenizer, STATEMENT_COMMAND);
        drop_coprocess_name(lexer);
    } else if (is_word_in(word, "in ]]")) {
        unexpected(tokenizer);
    } else {
        return read_block_keyword(tokenizer, word);
    }
    return true;
}

static WordMode mode_after(const Word *word, WordMode mode)
{
    if ((mode != WORD_MAY_ASSIGN && mode != WORD_STILL_ASSIGNS) || word->assigns)
        return mode;
    return is_word_in(word_plain(word), "alias declare eval export let local readonly typeset") ? WORD_DECLARED
                                                                                                : WORD_PLAIN;
}

static void read_simple_command(Tokenizer *tokenizer, Word *first_word, Redirect *first_redirect)
{
    Lexer *lexer = tokenizer->lexer;
    Statement *command = start_command(tokenizer, STATEMENT_COMMAND);
    Word **word = &command->words;
    Redirect **redirect = &command->redirects;
    WordMode mode = WORD_MAY_ASSIGN;
    for (*word = first_word, *redirect = first_redirect; *word || *redirect;) {
        command->source = text_between(tokenizer->at, lexer->at);
        if (*word) {
            mode = mode_after(*word, mode);
            word = &(*word)->next;
        } else {
            /* Bash stops keeping brackets whole at a redirection that follows a word. */
            mode = mode == WORD_MAY_ASSIGN && command->words ? WORD_STILL_ASSIGNS : mode;
            redirect = &(*redirect)->next;
        }
        lexer_skip_blanks(lexer);
        *redirect = read_redirect(lexer);
        if (!*redirect && lexer_sees_word(lexer))
            *word = read_word(lexer, mode);
    }
    emit(tokenizer, TOKEN_COMMAND, command);
}

static void read_at_word(Tokenizer *tokenizer)
{
    /* Checked first, as "!(" would read as a pattern. */
    if (last_kind(tokenizer) != TOKEN_PIPE && take_keyword(tokenizer->lexer, "!")) {
        drop_prefix(tokenizer);
        return;
    }
    Word *word = read_word(tokenizer->lexer, WORD_MAY_ASSIGN);
    if (equal(word_plain(word), "!"))
        unexpected(tokenizer);
    if (read_keyword(tokenizer, word_plain(word)))
        return;
    if (!word->assigns && take_empty_parentheses(tokenizer->lexer))
        start_function(tokenizer, word);
    else
        read_simple_command(tokenizer, word, NULL);
}

static void read_at_redirect(Tokenizer *tokenizer, Redirect *redirect)
{
    if (!tokenizer->closed) {
        read_simple_command(tokenizer, NULL, redirect);
        return;
    }
    for (Redirect **tail = &tokenizer->closed->redirects; redirect; redirect = read_redirect(tokenizer->lexer)) {
        *tail = redirect;
        tail = &redirect->next;
        lexer_skip_blanks(tokenizer->lexer);
    }
}

static void read_at_operator(Tokenizer *tokenizer)
{
    Lexer *lexer = tokenizer->lexer;
    Word *arithmetic = read_arithmetic(lexer);
    if (arithmetic) {
        emit_test(tokenizer, arithmetic);
    } else if (lexer_take(lexer, "\n")) {
        end_command(tokenizer);
        read_heredoc_bodies(lexer);
    } else if (lexer_take(lexer, ";;&") || lexer_take(lexer, ";;") || lexer_take(lexer, ";&")) {
        end_list(tokenizer, TOKEN_CASE);
        emit(tokenizer, TOKEN_END_OF_ITEM, NULL);
        read_pattern(tokenizer);
    } else if (lexer_take(lexer, ";")) {
        if (!after_command(tokenizer) && !tokenizer->has_prefix)
            unexpected(tokenizer);
        end_command(tokenizer);
    } else if (lexer_take(lexer, "&")) {
        emit_operator(tokenizer, lexer_take(lexer, "&") ? TOKEN_AND : TOKEN_AMPERSAND);
    } else if (lexer_take(lexer, "||")) {
        emit_operator(tokenizer, TOKEN_OR);
    } else if (lexer_take(lexer, "|&") || lexer_take(lexer, "|")) {
        emit_operator(tokenizer, TOKEN_PIPE);
    } else if (lexer_take(lexer, "(")) {
        open_compound(tokenizer, TOKEN_OPEN_PAREN, STATEMENT_SUBSHELL);
    } else if (lexer_take(lexer, ")")) {
        close_compound(tokenizer, TOKEN_OPEN_PAREN);
    } else {
        unexpected(tokenizer);
    }
}

static void finish(Tokenizer *tokenizer)
{
    static const char *const closers[] = {"fi", "done", "esac", "}", ")"};
    Lexer *lexer = tokenizer->lexer;
    end_command(tokenizer);
    if (tokenizer->open.count)
        lexer_fail(lexer, tokenizer->open.items[tokenizer->open.count - 1].opener.at,
                   arena_format(lexer->arena, "the closing %s is missing", closers[innermost(tokenizer) - TOKEN_IF]));
    TokenKind last = last_kind(tokenizer);
    if (tokenizer->function || (last != TOKEN_START && last != TOKEN_SEMICOLON && last != TOKEN_AMPERSAND))
        unexpected(tokenizer);
}

Statement *read_commands(Lexer *lexer)
{
    const char *start = lexer->at;
    Tokenizer tokenizer = {.lexer = lexer};
    for (;;) {
        lexer_skip_blanks(lexer);
        tokenizer.at = lexer->at;
        if (lexer->in_substitution && !tokenizer.open.count && lexer_take(lexer, lexer->ends_at_brace ? "}" : ")"))
            break;
        if (lexer->at == lexer->end && lexer->in_substitution)
            lexer_fail(lexer, start - 1,
                       lexer->ends_at_brace ? "the closing } is missing; it needs a ; before it"
                                            : "the closing ) is missing");
        if (lexer->at == lexer->end)
            break;
        Redirect *redirect = read_redirect(lexer);
        if (redirect)
            read_at_redirect(&tokenizer, redirect);
        else if (lexer_sees_word(lexer))
            read_at_word(&tokenizer);
        else
            read_at_operator(&tokenizer);
    }
    finish(&tokenizer);
    return structure_of(lexer, tokenizer.tokens);
}
