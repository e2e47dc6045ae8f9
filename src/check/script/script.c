#include "check/engine.h"
#include "check/nested.h"
#include "check/script/effects.h"
#include "check/script/memory.h"
#include "check/script/values.h"

#include <stdlib.h>

enum { NAME_LENGTH_MAX = 200, UNROLLED_MAX = 16, LOOKED_THROUGH_MAX = 64, CALL_DEPTH_MAX = 3 * SYNTAX_DEPTH_MAX };

static const char TOO_DEEP[] = "it is nested more than 1000 levels deep";

static NodeHandler *handler_for(Script *script, const char *type)
{
    Map *known = &script->checker->node_rules[script->language->language];
    const NodeRule *rule = map_get(known, type);
    if (!rule) {
        for (rule = script->language->node_rules; rule->types && !is_word_in(type, rule->types);)
            rule++;
        map_put(script->arena, known, type, (void *)rule);
    }
    return rule->handle ? rule->handle : evaluate_children;
}

Value *evaluate(Script *script, const Node *node)
{
    if (!node)
        return script->unknown;
    Text site = checker_point_at(script->checker, node->text);
    script->depth++;
    Value *value = handler_for(script, node->type)(script, node);
    /* Charges for the value's later use: text will be searched, and a name will be extended. */
    if (is_text(value))
        checker_search(script->checker, value->text);
    else if (value->text)
        checker_work(script->checker, strlen(value->text) / 4);
    script->depth--;
    script->checker->site = site;
    return value;
}

Value *evaluate_children(Script *script, const Node *node)
{
    FOR_CHILDREN (child, node)
        evaluate(script, child);
    return script->unknown;
}

static bool mentions_any(Text text, StringList words)
{
    FOR_EACH (word, words)
        if (memmem(text.start, text.length, *word, strlen(*word)))
            return true;
    return false;
}

static bool is_endless(Script *script, const Node *loop)
{
    const Node *condition = node_is(loop, "while_statement") ? node_field(loop, "condition") : NULL;
    return condition &&
           is_word_in(text_copy(script->arena, utf8_prefix(condition->text, 8)), "True 1 (True) (true) (1)") &&
           !mentions_any(loop->text, list_split(script->arena, "accept break exit raise return wait", " "));
}

Value *evaluate_maybe(Script *script, const Node *node)
{
    bool was_endless = script->in_endless_loop;
    script->in_endless_loop = was_endless || is_endless(script, node);
    script->conditions++;
    evaluate_children(script, node);
    script->conditions--;
    script->in_endless_loop = was_endless;
    return script->unknown;
}

Value *evaluate_return(Script *script, const Node *node)
{
    Value *value = evaluate(script, node->first);
    if (script->returned->kind != VALUE_NAME)
        script->returned = value;
    return script->unknown;
}

void evaluate_for_each(Script *script, Value *sequence, Binder *bind, const Node *target, const Node *body)
{
    size_t count = sequence->kind == VALUE_LIST && sequence->items.count <= UNROLLED_MAX ? sequence->items.count : 0;
    bool is_foreign_text = is_foreign(value_text(sequence));
    size_t done = 0;
    do {
        bind(script, target, count ? sequence->items.items[done].value : is_foreign_text ? sequence : script->unknown);
        script->conditions++;
        evaluate(script, body);
        script->conditions--;
    } while (++done < count && body && checker_spend(script->checker, body->text.length));
}

Scope *push_scope(Script *script)
{
    Scope *scope = NEW(script->arena, Scope);
    scope->parent = script->scope;
    return script->scope = scope;
}

Value *look_up(const Script *script, const char *name)
{
    for (const Scope *scope = script->scope; scope; scope = scope->parent) {
        Value *value = scope->is_class && scope != script->scope ? NULL : map_get(&scope->names, name);
        if (value)
            return value;
    }
    return NULL;
}

void bind_in(Script *script, Scope *scope, const char *name, Value *value)
{
    /* A branch may not be taken, so it cannot hide a module or one of its functions. */
    const Value *before = script->conditions ? map_get(&scope->names, name) : NULL;
    if (!before || before->kind != VALUE_NAME || strchr(before->text, '(') || value->kind == VALUE_NAME)
        map_put(script->arena, &scope->names, name, value);
    if (!scope->parent && script->checker->input->is_cell)
        LIST_ADD(script->arena, &script->bound_names, name);
}

Value *define_function(Script *script, const Node *definition)
{
    Value *function = new_value(script, VALUE_FUNCTION, NULL);
    function->definition = definition;
    function->closure = script->scope;
    LIST_ADD(script->arena, &script->functions, function);
    return function;
}

static Value *run_function(Script *script, Value *function, Value *arguments)
{
    Script outer = *script;
    script->scope = function->closure;
    push_scope(script)->is_function = true;
    script->returned = script->unknown;
    script->conditions = 0;
    function->is_running = function->was_called = true;
    script->language->run_function(script, function->definition, arguments);
    function->is_running = false;
    Value *returned = script->returned;
    script->scope = outer.scope;
    script->returned = outer.returned;
    script->conditions = outer.conditions;
    return returned;
}

Value *import_module(Script *script, const char *module)
{
    checker_work(script->checker, strlen(module));
    if (!is_known(module) || strlen(module) > NAME_LENGTH_MAX) {
        judge_shape(script->checker, SHAPE_UNKNOWN_CODE, "");
        return script->unknown;
    }
    LIST_ADD(script->arena, &script->imports, (Import){module, script->checker->site});
    return new_value(script, VALUE_NAME, module);
}

Value *library_name(Script *script, const char *name)
{
    if (strnlen(name, NAME_LENGTH_MAX) == NAME_LENGTH_MAX)
        return script->unknown;
    judge_name(script->checker, script->language->language, name, false);
    return new_value(script, VALUE_NAME, name);
}

static Value *keyed_item(Script *script, const Value *record, const char *key)
{
    for (size_t index = 0; index < record->items.count && index < LOOKED_THROUGH_MAX; index++)
        if (equal(record->items.items[index].key, key))
            return record->items.items[index].value;
    return script->unknown;
}

Value *member_of(Script *script, Value *object, const char *member)
{
    checker_work(script->checker, strlen(member));
    if (!is_known(member)) {
        if (object->kind == VALUE_NAME && !strchr(object->text, '('))
            judge_shape(script->checker, SHAPE_UNKNOWN_CODE, "");
        return script->unknown;
    }
    Value *special = script->language->special_member(script, object->kind == VALUE_NAME ? object->text : "", member);
    if (special)
        return special;
    if (object->kind == VALUE_NAME && strlen(object->text) + strlen(member) < NAME_LENGTH_MAX)
        return library_name(script, arena_format(script->arena, "%s.%s", object->text, member));

    /* Some members are dangerous whatever object they belong to. */
    const char *owner = object->kind == VALUE_METHOD ? object->text : "";
    library_name(script, arena_format(script->arena, "%s.%s", owner, member));
    if (object->kind == VALUE_RECORD && keyed_item(script, object, member) != script->unknown)
        return keyed_item(script, object, member);
    if (is_text(object) && equal(object->text, FOREIGN))
        return object;
    if (object->kind == VALUE_PATH && equal(member, "parent"))
        return new_value(script, VALUE_PATH, join_path(script, object->text, ".."));
    Value *method = new_value(script, VALUE_METHOD, member);
    method->receiver = object;
    return method;
}

Value *element_of(Script *script, Value *container, const Value *key)
{
    const char *text = value_text(key);
    checker_work(script->checker, strlen(text));
    if (container->kind == VALUE_RECORD)
        return keyed_item(script, container, text);
    if (container->kind == VALUE_LIST && *text && !text[strspn(text, "0123456789")])
        return argument(script, container, strtoul(text, NULL, 10), "");
    return is_text(container) && is_foreign(container->text) ? container : script->unknown;
}

static Value *call_api(Script *script, const Api *api, const char *name, Value *arguments)
{
    /* Reflect.construct can be given a list that holds itself, which would recurse without end. */
    if (script->depth > CALL_DEPTH_MAX) {
        judge_shape(script->checker, SHAPE_SYNTAX_ERROR, TOO_DEEP);
        return script->unknown;
    }
    FOR_EACH (item, arguments->items)
        checker_work(script->checker, strlen(value_text(item->value)));
    script->depth++;
    Value *result = api->effect(script, &(ApiCall){name, api->detail, arguments});
    script->depth--;
    return result;
}

static Value *call_library(Script *script, const char *name, Value *arguments)
{
    const Api *api = find_api(script->language, name);
    bool only_loopback = false;
    Value *result =
        api ? call_api(script, api, name, arguments) : call_by_verb(script, name, arguments, &only_loopback);
    const char *called = arena_format(script->arena, "%s()", name);
    judge_name(script->checker, script->language->language, called, only_loopback);
    return result ? result : new_value(script, VALUE_NAME, called);
}

static bool is_informative(const Value *arguments)
{
    FOR_EACH (item, arguments->items)
        if (item->value->kind != VALUE_UNKNOWN)
            return true;
    return false;
}

Value *call_value(Script *script, Value *callee, Value *arguments)
{
    FOR_EACH (item, arguments->items)
        checker_work(script->checker,
                     WORK_PER_WORD + (item->value->kind == VALUE_RECORD ? item->value->items.count : 0));
    switch (callee->kind) {
    case VALUE_NAME:
        return call_library(script, callee->text, arguments);
    case VALUE_METHOD:
        return call_method(script, callee->receiver, callee->text, arguments);
    case VALUE_FUNCTION:
        /* Every function's body is judged at the end anyway. A call is followed only if its arguments add something. */
        if (callee->is_running || script->depth > SYNTAX_DEPTH_MAX ||
            (callee->was_called && !is_informative(arguments)) ||
            (!callee->definition && !parse_recalled_function(script, callee)) ||
            !checker_spend(script->checker, callee->definition->text.length))
            return script->unknown;
        return run_function(script, callee, arguments);
    default:
        return is_foreign(value_text(callee)) ? callee : script->unknown;
    }
}

static bool read_into(void *reader, Text code, SyntaxError *error)
{
    Script *script = reader;
    const char *obstacle = script->language->why_unreadable ? script->language->why_unreadable(code) : NULL;
    if (obstacle) {
        *error = (SyntaxError){code.start, obstacle, false};
        return false;
    }
    const Node *root = syntax_parse(script->arena, script->language->language, code, error);
    evaluate(script, root);
    return root;
}

void evaluate_code(Script *script, const char *code)
{
    if (script->depth <= SYNTAX_DEPTH_MAX)
        judge_nested(script->checker, code, read_into, script);
    else
        judge_shape(script->checker, SHAPE_SYNTAX_ERROR, TOO_DEEP);
}

/* Runs last, when every name that a function can see is bound. The list grows as inner functions are found. */
static void run_all_functions(Script *script)
{
    Map judged = {0};
    for (size_t index = 0; index < script->functions.count; index++) {
        Value *function = script->functions.items[index];
        const char *key = arena_format(script->arena, "%p", (const void *)function->definition);
        if (!map_get(&judged, key))
            run_function(script, function, script->unknown);
        map_put(script->arena, &judged, key, function);
    }
}

bool script_judge(Checker *checker, const ScriptLanguage *language, Text code, Surroundings around, SyntaxError *error)
{
    Script script = {.checker = checker, .arena = checker->arena, .language = language, .around = around};
    script.returned = script.unknown = new_value(&script, VALUE_UNKNOWN, NULL);
    push_scope(&script)->is_function = true;
    bool is_cell = checker->input->is_cell && !checker->nesting;
    if (is_cell)
        recall(&script, &checker->input->memories[language->language]);
    if (!read_into(&script, code, error))
        return false;
    run_all_functions(&script);

    Text site = checker->site;
    FOR_EACH (import, script.imports) {
        checker->site = import->site;
        judge_import(checker, language->language, import->module, script.dials_loopback && !script.dials_remote);
    }
    checker->site = site;
    /* An earlier cell's import may have passed only because that cell dialled nothing but loopback. */
    if (script.dials_remote) {
        FOR_EACH (module, script.recalled.imports)
            judge_import(checker, language->language, *module, false);
    }
    if (is_cell) {
        const char *memory = memorize(&script);
        memcpy(checker->report->memory, memory, strlen(memory) + 1);
        checker->report->has_memory = true;
    }
    return true;
}
