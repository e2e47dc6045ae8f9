#include "session/live/messages.h"

#include "session/live/place.h"

static void code_setting(Codec *codec, Setting *setting)
{
    const char *flag = codec->is_reading ? "" : setting->field->flag;
    code_string(codec, &flag);
    setting->field = field_of_flag(flag);
    code_require(codec, setting->field);
    code_string(codec, &setting->value);
}

static void code_entry(Codec *codec, IniEntry *entry)
{
    code_string(codec, &entry->file);
    CODE_INTEGER(codec, entry->line);
    code_string(codec, &entry->section);
    code_string(codec, &entry->label);
    code_optional_string(codec, &entry->key);
    code_optional_string(codec, &entry->value);
    CODE_ENUM(codec, entry->source, POLICY_OF_USER);
}

void code_start(Codec *codec, void *value)
{
    Start *start = value;
    RunOptions *options = &start->options;
    code_optional_string(codec, &options->sources.profile);
    code_strings(codec, &options->sources.files);
    CODE_LIST(codec, options->sources.entries, code_entry);
    CODE_LIST(codec, options->sources.flags, code_setting);
    code_optional_string(codec, &options->agent);
    code_optional_string(codec, &options->sandbox);
    code_string(codec, &options->session.name);
    code_strings(codec, &options->session.terms);
    CODE_INTEGER(codec, options->session.owner);
    code_optional_string(codec, &options->state);
    code_optional_string(codec, &options->cgroup);
    code_bool(codec, &options->keeps_workspace_mode);
    code_bool(codec, &options->wants_ledger);
    code_bool(codec, &options->includes_hooks);
    code_bool(codec, &options->trusts_request_ids);
    code_bool(codec, &options->is_audit_only);
    code_optional_string(codec, &start->folder);
}

void code_greeting(Codec *codec, void *value)
{
    Greeting *greeting = value;
    Banner own = own_banner();
    Banner banner = own;
    code_bytes(codec, &banner, sizeof banner);
    code_require(codec, memcmp(&banner, &own, sizeof own) == 0);
    CODE_ENUM(codec, greeting->purpose, PURPOSE_COUNT - 1);
    CODE_INTEGER(codec, greeting->owner);
    code_strings(codec, &greeting->terms);
    CODE_ENUM(codec, greeting->interpreter, LANGUAGE_NODE);
    code_optional_string(codec, &greeting->job);
    code_bool(codec, &greeting->reading.takes_new);
    code_amount(codec, &greeting->reading.wait);
    CODE_INTEGER(codec, greeting->reading.gives_back);
    CODE_INTEGER(codec, greeting->ports.host);
    CODE_INTEGER(codec, greeting->ports.jail);
    code_bool(codec, &greeting->is_request);
}

void code_answer(Codec *codec, void *value)
{
    Answer *answer = value;
    CODE_ENUM(codec, answer->kind, ANSWER_ELSEWHERE);
    CODE_INTEGER(codec, answer->number);
    code_error(codec, &answer->error);
    code_text(codec, &answer->log.output);
    CODE_INTEGER(codec, answer->log.omitted);
    code_bool(codec, &answer->log.is_running);
    code_text(codec, &answer->log.record);
    CODE_ENUM(codec, answer->preview.verdict, VERDICT_DENY);
    code_strings(codec, &answer->preview.rules);
    code_text(codec, &answer->preview.findings);
    code_text(codec, &answer->preview.question);
    code_strings(codec, &answer->warnings);
    code_optional_string(codec, &answer->folder);
}

static void code_use(Codec *codec, RunOptions *options)
{
    CODE_ENUM(codec, options->mode, MODE_REFUSE);
    CODE_ENUM(codec, options->language, LANGUAGE_UNKNOWN);
    code_optional_string(codec, &options->justification);
    code_strings(codec, &options->approved);
    code_bool(codec, &options->wants_ledger);
    code_bool(codec, &options->is_raw);
    code_bool(codec, &options->has_terminal);
    code_bool(codec, &options->is_quiet);
    code_bool(codec, &options->is_for_people);
    code_bool(codec, &options->streams);
}

static void code_request(Codec *codec, Request *request)
{
    code_string(codec, &request->id);
    code_bool(codec, &request->id_is_number);
    code_optional_string(codec, &request->meta);
    code_bool(codec, &request->is_program);
    code_strings(codec, &request->argv);
    code_text(codec, &request->code);
    code_optional_string(codec, &request->file);
    CODE_ENUM(codec, request->language, LANGUAGE_UNKNOWN);
    CODE_INTEGER(codec, request->input);
    code_require(codec, request->input <= 0);
    code_text(codec, &request->input_text);
    code_bool(codec, &request->keeps_input_open);
    code_bool(codec, &request->has_terminal);
    code_bool(codec, &request->streams);
    code_optional_string(codec, &request->folder);
    code_strings(codec, &request->variables);
    CODE_ENUM(codec, request->operation, FILE_LIST);
    code_bool(codec, &request->is_background);
    code_amount(codec, &request->wait);
    code_amount(codec, &request->usual_timeout);
    code_strings(codec, &request->approved);
    code_optional_string(codec, &request->obstacle);
    code_optional_string(codec, &request->profile);
    CODE_LIST(codec, request->settings, code_setting);
    code_optional_string(codec, &request->agent);
    code_optional_string(codec, &request->justification);
}

void code_call(Codec *codec, void *value)
{
    Call *call = value;
    code_use(codec, &call->options);
    code_request(codec, &call->request);
    code_optional_string(codec, &call->script);
    code_bool(codec, &call->is_preview);
    code_bool(codec, &call->previews_if_asking);
    for (size_t stream = 0; stream < COUNT_OF(call->streams); stream++)
        code_fd(codec, &call->streams[stream]);
    code_fd(codec, &call->records);
    code_fd(codec, &call->terminal);
    code_fd(codec, &call->steering);
}

static void code_shell_entry(Codec *codec, ShellEntry *entry)
{
    code_string(codec, &entry->name);
    code_optional_string(codec, &entry->script);
}

void code_shell(Codec *codec, void *value)
{
    ShellState *shell = value;
    code_optional_string(codec, &shell->folder);
    CODE_LIST(codec, shell->entries, code_shell_entry);
}

void code_assignment(Codec *codec, void *value)
{
    Assignment *assignment = value;
    CODE_ENUM(codec, assignment->purpose, PURPOSE_COUNT - 1);
    code_fd(codec, &assignment->client);
    code_bool(codec, &assignment->has_lost_variables);
    code_optional_string(codec, &assignment->timeout);
    code_fd(codec, &assignment->shell_file);
    CODE_INTEGER(codec, assignment->owner);
    code_strings(codec, &assignment->warnings);
    code_optional_string(codec, &assignment->job);
    CODE_ENUM(codec, assignment->refusal.reason, REASON_HOST);
    code_optional_string(codec, &assignment->refusal.message);
}

static void code_file(Codec *codec, FileChange *change)
{
    code_string(codec, &change->path);
    CODE_INTEGER(codec, change->before);
    CODE_INTEGER(codec, change->after);
}

void code_news(Codec *codec, void *value)
{
    News *news = value;
    CODE_ENUM(codec, news->kind, NEWS_IDLE);
    for (size_t index = 0; news->kind <= NEWS_NETWORK && index < COUNT_OF(news->channels); index++)
        code_fd(codec, &news->channels[index]);
    CODE_INTEGER(codec, news->number);
    CODE_INTEGER(codec, news->owner);
    code_text(codec, &news->text);
    code_strings(codec, &news->unsaid);
    code_shell(codec, &news->changes);
    CODE_LIST(codec, news->files, code_file);
    code_bool(codec, &news->has_processes);
    code_bool(codec, &news->starts_job);
    code_optional_string(codec, &news->request_id);
}

static void code_undone(Codec *codec, Violation *violation)
{
    CODE_ENUM(codec, violation->kind, VIOLATION_NETWORK);
    code_string(codec, &violation->target);
    code_string(codec, &violation->message);
    code_optional_string(codec, &violation->hint);
    code_bool(codec, &violation->is_harmless);
    code_bool(codec, &violation->is_undone);
}

void code_settlement(Codec *codec, void *value)
{
    Settlement *settlement = value;
    code_optional_string(codec, &settlement->job);
    code_string(codec, &settlement->folder);
    CODE_LIST(codec, settlement->violations, code_undone);
    code_strings(codec, &settlement->warnings);
    code_optional_string(codec, &settlement->failure);
}
