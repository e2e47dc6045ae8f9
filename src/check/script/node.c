/* Walks a JavaScript tree. */
#include "check/script/node.h"

#include "check/escape.h"
#include "check/script/values.h"

/* An identifier may be spelt with escapes: "\u0065val" is eval. */
static const char *decoded(Script *script, Text text)
{
    Builder plain = {.arena = script->arena};
    add_unescaped(&plain, text, LANGUAGE_NODE);
    return builder_string(&plain);
}

static void note_module_syntax(Script *script)
{
    if (!script->checker->nesting)
        script->checker->report->is_module = true;
}

static Value *read_identifier(Script *script, const Node *node)
{
    const char *name = decoded(script, node->text);
    if (!is_known(name))
        return new_value(script, VALUE_STRING, derived_from(name));
    Value *bound = look_up(script, name);
    return bound ? bound : node_global(script, name);
}

static const char *key_of(Script *script, const Node *key)
{
    return key && ends_with(key->type, "identifier") ? decoded(script, key->text) : value_text(evaluate(script, key));
}

static Value *index_value(Script *script, size_t position)
{
    return new_value(script, VALUE_STRING, arena_format(script->arena, "%zu", position));
}

static Scope *scope_that_binds(const Script *script, const char *name)
{
    Scope *scope = script->scope;
    while (scope && scope->parent && !map_get(&scope->names, name))
        scope = scope->parent;
    return scope;
}

/* Binds in `scope`, or with none, wherever each name is bound already. */
static void bind_pattern(Script *script, Scope *scope, const Node *target, Value *value)
{
    if (!target)
        return;
    size_t position = 0;
    if (is_word_in(target->type, "identifier shorthand_property_identifier_pattern")) {
        const char *name = decoded(script, target->text);
        /* Assigning to a global does not hide it, as the assignment may never run. */
        if (!scope && !look_up(script, name) && is_word_in(name, "eval fetch Function process require"))
            return;
        bind_in(script, scope ? scope : scope_that_binds(script, name), name, value);
    } else if (is_word_in(target->type, "assignment_pattern object_assignment_pattern")) {
        Value *fallback = evaluate(script, node_field(target, "right"));
        bind_pattern(script, scope, node_field(target, "left"), value->kind == VALUE_UNKNOWN ? fallback : value);
    } else if (node_is(target, "object_pattern")) {
        FOR_CHILDREN (part, target) {
            const Node *name = node_is(part, "object_assignment_pattern") ? part->first : part;
            if (node_is(part, "pair_pattern"))
                bind_pattern(script, scope, node_field(part, "value"),
                             member_of(script, value, key_of(script, part->first)));
            else if (node_is(part, "rest_pattern"))
                bind_pattern(script, scope, part->first, value);
            else
                bind_pattern(script, scope, part, member_of(script, value, decoded(script, name->text)));
        }
    } else if (is_word_in(target->type, "array_pattern formal_parameters")) {
        FOR_CHILDREN (part, target)
            bind_pattern(script, scope, part, element_of(script, value, index_value(script, position++)));
    } else if (node_is(target, "rest_pattern")) {
        bind_pattern(script, scope, target->first, script->unknown);
    } else {
        evaluate(script, target);
    }
}

static void bind_here(Script *script, const Node *target, Value *value)
{
    bind_pattern(script, script->scope, target, value);
}

static Value *read_declaration(Script *script, const Node *node)
{
    Scope *scope = script->scope;
    while (node_is(node, "variable_declaration") && !scope->is_function)
        scope = scope->parent;
    FOR_CHILDREN (declarator, node)
        /* "var require;" declares a name that exists already, so the name keeps its value. */
        if (node_is(declarator, "variable_declarator") &&
            (node_field(declarator, "value") || !node_is(node, "variable_declaration") || scope->parent))
            bind_pattern(script, scope, node_field(declarator, "name"),
                         evaluate(script, node_field(declarator, "value")));
    return script->unknown;
}

static Value *read_assignment(Script *script, const Node *node)
{
    const Node *left = node_field(node, "left");
    Value *value = evaluate(script, node_field(node, "right"));
    const Node *sign = node_field(node, "operator");
    if (sign) {
        Value *before = evaluate(script, left);
        value = node_is(sign, "+=") ? concatenate(script, before, value) : before;
    }
    if (!sign || node_is(left, "identifier"))
        bind_pattern(script, NULL, left, value);
    return value;
}

static Value *more_informative(Value *first, Value *second)
{
    return first->kind == VALUE_NAME || second->kind == VALUE_UNKNOWN ? first : second;
}

static Value *read_binary(Script *script, const Node *node)
{
    Value *left = evaluate(script, node_field(node, "left"));
    Value *right = evaluate(script, node_field(node, "right"));
    const Node *sign = node_field(node, "operator");
    if (node_is(sign, "+"))
        return concatenate(script, left, right);
    return sign && is_word_in(sign->type, "|| ?? &&") ? more_informative(left, right) : script->unknown;
}

static Value *read_ternary(Script *script, const Node *node)
{
    evaluate(script, node_field(node, "condition"));
    Value *consequence = evaluate(script, node_field(node, "consequence"));
    return more_informative(consequence, evaluate(script, node_field(node, "alternative")));
}

static Value *read_last_child(Script *script, const Node *node)
{
    Value *value = script->unknown;
    FOR_CHILDREN (child, node)
        value = evaluate(script, child);
    return value;
}

static Value *read_await(Script *script, const Node *node)
{
    const Scope *scope = script->scope;
    while (!scope->is_function)
        scope = scope->parent;
    if (!scope->parent)
        note_module_syntax(script);
    return read_last_child(script, node);
}

static Value *read_meta_property(Script *script, const Node *node)
{
    if (text_starts_with(node->text, "import"))
        note_module_syntax(script);
    return script->unknown;
}

static Value *read_string(Script *script, const Node *node)
{
    Builder text = {.arena = script->arena};
    FOR_CHILDREN (part, node) {
        if (!node_is(part, "template_substitution")) {
            add_unescaped(&text, part->text, LANGUAGE_NODE);
            continue;
        }
        const char *inner = value_text(read_last_child(script, part));
        builder_add_string(&text, checker_spend(script->checker, strlen(inner)) ? inner : UNKNOWN);
    }
    return new_value(script, VALUE_STRING, builder_string(&text));
}

static Value *read_constant(Script *script, const Node *node)
{
    return new_value(script, VALUE_STRING, text_copy(script->arena, node->text));
}

/* Also reads the arguments of a call. */
static Value *read_array(Script *script, const Node *node)
{
    Value *list = new_value(script, VALUE_LIST, NULL);
    FOR_CHILDREN (child, node) {
        if (!node_is(child, "spread_element")) {
            add_item(script, list, NULL, evaluate(script, child));
            continue;
        }
        add_spread(script, list, evaluate(script, child->first));
    }
    return list;
}

static Value *read_object(Script *script, const Node *node)
{
    Value *record = new_value(script, VALUE_RECORD, NULL);
    FOR_CHILDREN (child, node) {
        if (node_is(child, "pair")) {
            const char *key = key_of(script, node_field(child, "key"));
            add_item(script, record, key, evaluate(script, node_field(child, "value")));
        } else if (node_is(child, "shorthand_property_identifier")) {
            add_item(script, record, decoded(script, child->text), read_identifier(script, child));
        } else {
            evaluate(script, child);
        }
    }
    return record;
}

static Value *property_of(Script *script, Value *object, const char *key)
{
    bool is_function = object->kind == VALUE_FUNCTION || object->kind == VALUE_METHOD;
    if (equal(key, "constructor") && is_function &&
        (object->kind == VALUE_FUNCTION || object->receiver->kind != VALUE_UNKNOWN ||
         equal(object->text, "constructor")))
        return library_name(script, "Function");
    /* f.call, f.apply and f.bind are resolved when they are called. Reflect's apply is a function of its own. */
    if (is_word_in(key, "call apply bind then") && !(object->kind == VALUE_NAME && equal(object->text, "Reflect")) &&
        (object->kind == VALUE_NAME || object->kind == VALUE_FUNCTION || is_text(object))) {
        Value *method = new_value(script, VALUE_METHOD, key);
        method->receiver = object;
        return method;
    }
    return member_of(script, object, key);
}

static Value *read_member(Script *script, const Node *node)
{
    Value *object = evaluate(script, node_field(node, "object"));
    const Node *index = node_field(node, "index");
    if (!index)
        return property_of(script, object, key_of(script, node_field(node, "property")));
    Value *key = evaluate(script, index);
    if (object->kind == VALUE_LIST && !equal(value_text(key), "constructor"))
        return element_of(script, object, key);
    return property_of(script, object, value_text(key));
}

static Value *call_indirectly(Script *script, const Value *method, Value *arguments)
{
    Value *rest = new_value(script, VALUE_LIST, NULL);
    if (equal(method->text, "then")) {
        add_item(script, rest, NULL, method->receiver);
        return call_value(script, argument(script, arguments, 0, ""), rest);
    }
    if (equal(method->text, "apply"))
        return call_value(script, method->receiver, argument(script, arguments, 1, ""));
    for (size_t position = 1; position < arguments->items.count; position++)
        add_item(script, rest, NULL, argument(script, arguments, position, ""));
    if (equal(method->text, "bind") && !rest->items.count)
        return method->receiver;
    return call_value(script, method->receiver, rest);
}

static Value *read_call(Script *script, const Node *node)
{
    const Node *function = node->first;
    Value *callee = evaluate(script, function);
    const Node *given = node_field(node, "arguments");
    Value *arguments = read_array(script, node_is(given, "arguments") ? given : NULL);
    if (node_is(given, "template_string"))
        add_item(script, arguments, NULL, evaluate(script, given));
    if (node_is(function, "import"))
        return node_import(script, value_text(argument(script, arguments, 0, "")));
    if (callee->kind == VALUE_METHOD && is_word_in(callee->text, "call apply bind then") &&
        callee->receiver->kind != VALUE_METHOD)
        return call_indirectly(script, callee, arguments);
    return call_value(script, callee, arguments);
}

static void bind_imports(Script *script, const Node *clause, Value *module)
{
    FOR_CHILDREN (part, clause) {
        const Node *alias = node_field(part, "alias");
        if (node_is(part, "identifier"))
            bind_here(script, part, module);
        else if (node_is(part, "import_specifier"))
            bind_here(script, alias ? alias : part->first, member_of(script, module, key_of(script, part->first)));
        else
            bind_imports(script, part, module);
    }
}

static void hoist(Script *script, const Node *statement)
{
    const Node *source = node_field(statement, "source");
    if (source) {
        Text site = checker_point_at(script->checker, statement->text);
        Value *module = node_import(script, value_text(evaluate(script, source)));
        bind_imports(script, node_is(statement->first, "import_clause") ? statement->first : NULL, module);
        script->checker->site = site;
    } else if (node_is(statement, "export_statement")) {
        hoist(script, node_field(statement, "declaration"));
    } else if (statement && ends_with(statement->type, "function_declaration")) {
        bind_here(script, node_field(statement, "name"), define_function(script, statement));
    }
}

static Value *read_program(Script *script, const Node *node)
{
    FOR_CHILDREN (statement, node)
        hoist(script, statement);
    FOR_CHILDREN (statement, node)
        if (!ends_with(statement->type, "function_declaration"))
            evaluate(script, statement);
    return script->unknown;
}

static Value *read_block(Script *script, const Node *node)
{
    push_scope(script);
    read_program(script, node);
    script->scope = script->scope->parent;
    return script->unknown;
}

static Value *read_module_statement(Script *script, const Node *node)
{
    note_module_syntax(script);
    return node_field(node, "source") ? script->unknown : evaluate_children(script, node);
}

static void run_function(Script *script, const Node *definition, Value *arguments)
{
    bind_here(script, node_field(definition, "parameters"), arguments);
    bind_here(script, node_field(definition, "parameter"), argument(script, arguments, 0, ""));
    const Node *body = node_field(definition, "body");
    Value *value = evaluate(script, body);
    if (!node_is(body, "statement_block"))
        script->returned = value;
}

static Value *read_function(Script *script, const Node *node)
{
    if (node_is(node, "method_definition"))
        key_of(script, node_field(node, "name"));
    return define_function(script, node);
}

static Value *read_class(Script *script, const Node *node)
{
    const Node *name = node_field(node, "name");
    if (node_is(node, "class_declaration"))
        bind_here(script, name, script->unknown);
    FOR_CHILDREN (part, node)
        if (part != name)
            evaluate(script, part);
    return script->unknown;
}

static Value *read_for_in(Script *script, const Node *node)
{
    const Node *left = node_field(node, "left");
    if (memmem(node->text.start, (size_t)(left->text.start - node->text.start), "await", strlen("await")))
        read_await(script, NULL);
    Value *sequence = evaluate(script, node_field(node, "right"));
    evaluate(script, node_field(node, "value"));
    push_scope(script);
    evaluate_for_each(script, node_is(node_field(node, "operator"), "of") ? sequence : script->unknown, bind_here, left,
                      node_field(node, "body"));
    script->scope = script->scope->parent;
    return script->unknown;
}

static Value *read_scoped(Script *script, const Node *node)
{
    push_scope(script);
    const Node *parameter = node_field(node, "parameter");
    bind_here(script, parameter, script->unknown);
    /* The parameter's defaults were just evaluated, and may hold further catch clauses. */
    if (parameter)
        evaluate(script, node_field(node, "body"));
    else
        evaluate_maybe(script, node);
    script->scope = script->scope->parent;
    return script->unknown;
}

static const NodeRule NODE_RULES[] = {
    {"identifier", read_identifier},
    {"member_expression subscript_expression", read_member},
    {"call_expression new_expression", read_call},
    {"string template_string", read_string},
    {"number true false null", read_constant},
    {"array", read_array},
    {"object", read_object},
    {"parenthesized_expression sequence_expression computed_property_name", read_last_child},
    {"await_expression", read_await},
    {"meta_property", read_meta_property},
    {"binary_expression", read_binary},
    {"ternary_expression", read_ternary},
    {"assignment_expression augmented_assignment_expression", read_assignment},
    {"lexical_declaration variable_declaration using_declaration", read_declaration},
    {"import_statement export_statement", read_module_statement},
    {"program", read_program},
    {"statement_block", read_block},
    {"arrow_function function_declaration function_expression generator_function generator_function_declaration "
     "method_definition",
     read_function},
    {"class class_declaration", read_class},
    {"for_in_statement", read_for_in},
    {"for_statement catch_clause switch_statement", read_scoped},
    {"if_statement while_statement do_statement try_statement", evaluate_maybe},
    {"return_statement", evaluate_return},
    {0},
};

const ScriptLanguage NODE = {LANGUAGE_NODE, NODE_RULES, NODE_APIS, NULL, run_function, node_special_member};
