/* Walks a Python tree. */
#include "check/script/python.h"

#include "check/engine.h"
#include "check/escape.h"
#include "check/script/effects.h"
#include "check/script/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { STAR_IMPORTS_MAX = 64 };

/* Python compares identifiers in their NFKC form, so a full-width "eval" is eval. */
static const char *identifier(Script *script, const Node *node)
{
    const char *name = node ? text_copy(script->arena, node->text) : UNKNOWN;
    const char *at = name;
    while (*at && isascii(*at))
        at++;
    if (!*at || !is_known(name))
        return name;
    char *normal = (char *)utf8proc_NFKC((const utf8proc_uint8_t *)name);
    name = normal ? arena_string(script->arena, normal) : UNKNOWN;
    free(normal);
    return name;
}

static const char *dotted_name(Script *script, const Node *node)
{
    if (!node_is(node, "dotted_name"))
        return ".";
    StringList parts = {0};
    FOR_CHILDREN (part, node)
        LIST_ADD(script->arena, &parts, identifier(script, part));
    return list_join(script->arena, parts, ".");
}

/* A name that the script never bound is a builtin, or came from "import *". */
static Value *unbound_name(Script *script, const char *name)
{
    if (equal(name, "__builtins__"))
        return new_value(script, VALUE_NAME, "builtins");
    Value *meaning = library_name(script, arena_format(script->arena, "builtins.%s", name));
    FOR_EACH (module, script->star_imports) {
        Value *candidate = member_of(script, new_value(script, VALUE_NAME, *module), name);
        bool is_builtin = meaning->kind == VALUE_NAME && find_api(&PYTHON, meaning->text);
        if (!is_builtin && candidate->kind == VALUE_NAME &&
            (find_api(&PYTHON, candidate->text) || is_word_in(candidate->text, "os os.path os.environ sys.modules")))
            meaning = candidate;
    }
    return meaning;
}

static Value *read_identifier(Script *script, const Node *node)
{
    const char *name = identifier(script, node);
    if (!is_known(name))
        return new_value(script, VALUE_STRING, derived_from(name));
    Value *bound = look_up(script, name);
    if (!bound)
        return unbound_name(script, name);
    return bound->kind == VALUE_NAME && !strchr(bound->text, '(') ? library_name(script, bound->text) : bound;
}

static Scope *scope_for(Script *script, const char *name)
{
    Scope *scope = script->scope;
    while (scope->parent && map_get(&scope->outer_names, name))
        scope = scope->parent;
    return scope;
}

static void bind_name(Script *script, const char *name, Value *value)
{
    bool hides_builtin = is_word_in(name, "eval exec open __import__") && !look_up(script, name);
    if (!(hides_builtin && script->conditions && !script->scope->parent))
        bind_in(script, scope_for(script, name), name, value);
}

static void bind_target(Script *script, const Node *target, Value *value)
{
    if (node_is(target, "identifier")) {
        bind_name(script, identifier(script, target), value);
    } else if (node_is(target, "as_pattern_target")) {
        bind_target(script, target->first, value);
    } else if (target &&
               is_word_in(target->type, "pattern_list tuple_pattern list_pattern list_splat_pattern tuple list")) {
        size_t position = 0;
        FOR_CHILDREN (part, target)
            bind_target(script, part,
                        value->kind == VALUE_LIST ? argument(script, value, position++, "") : script->unknown);
    } else {
        evaluate(script, target);
    }
}

static Value *read_assignment(Script *script, const Node *node)
{
    evaluate(script, node_field(node, "type"));
    const Node *right = node_field(node, "right");
    Value *value = evaluate(script, right);
    if (right)
        bind_target(script, node_field(node, "left"), value);
    return value;
}

static Value *read_named_expression(Script *script, const Node *node)
{
    Value *value = evaluate(script, node_field(node, "value"));
    bind_target(script, node_field(node, "name"), value);
    return value;
}

static Value *read_operation(Script *script, const Node *node)
{
    Value *left = evaluate(script, node_field(node, "left"));
    Value *right = evaluate(script, node_field(node, "right"));
    const Node *sign = node_field(node, "operator");
    const char *kind = sign ? sign->type : "";
    Value *result = script->unknown;
    if (is_word_in(kind, "+ +=")) {
        result = concatenate(script, left, right);
    } else if (is_word_in(kind, "/ /=") && (left->kind == VALUE_PATH || right->kind == VALUE_PATH)) {
        result = new_value(script, VALUE_PATH, join_path(script, value_text(left), value_text(right)));
    } else if (equal(kind, "%") && left->kind == VALUE_STRING && checker_spend(script->checker, strlen(left->text))) {
        Value *single = new_value(script, VALUE_LIST, NULL);
        add_item(script, single, NULL, right);
        result = fill_format(script, left->text, '%', right->kind == VALUE_LIST ? right : single);
    } else if (is_word_in(kind, "or and")) {
        result = left->kind == VALUE_NAME || right->kind == VALUE_UNKNOWN ? left : right;
    }
    if (node_is(node, "augmented_assignment"))
        bind_target(script, node_field(node, "left"), result);
    return result;
}

static Value *read_first_child(Script *script, const Node *node)
{
    Value *value = evaluate(script, node->first);
    for (const Node *other = node->first ? node->first->next : NULL; other; other = other->next)
        evaluate(script, other);
    return value;
}

static void add_string_content(Builder *text, Text content, const char *prefix)
{
    const char *plain = text_copy(text->arena, content);
    if (strpbrk(prefix, "fFtT"))
        plain = replace_text(text->arena, replace_text(text->arena, plain, "{{", "{", true), "}}", "}", true);
    if (strpbrk(prefix, "rR"))
        builder_add_string(text, plain);
    else
        add_unescaped(text, text_of(plain), LANGUAGE_PYTHON);
}

static Value *read_string(Script *script, const Node *node)
{
    Builder text = {.arena = script->arena};
    const char *prefix = "";
    FOR_CHILDREN (part, node) {
        if (node_is(part, "string_start")) {
            prefix = text_copy(script->arena, part->text);
        } else if (node_is(part, "string_content")) {
            add_string_content(&text, part->text, prefix);
        } else if (!node_is(part, "string_end")) {
            const char *inner = value_text(evaluate(script, part));
            bool is_literal = node_is(part, "string");
            builder_add_string(&text, is_literal || checker_spend(script->checker, strlen(inner)) ? inner : UNKNOWN);
        }
    }
    return new_value(script, VALUE_STRING, builder_string(&text));
}

static Value *read_constant(Script *script, const Node *node)
{
    return new_value(script, VALUE_STRING, text_copy(script->arena, node->text));
}

/* Also reads the arguments of a call. */
static Value *read_sequence(Script *script, const Node *node)
{
    Value *list = new_value(script, VALUE_LIST, NULL);
    FOR_CHILDREN (child, node) {
        if (node_is(child, "keyword_argument")) {
            add_item(script, list, identifier(script, node_field(child, "name")),
                     evaluate(script, node_field(child, "value")));
        } else if (node_is(child, "list_splat")) {
            add_spread(script, list, evaluate(script, child->first));
        } else {
            add_item(script, list, NULL, evaluate(script, child));
        }
    }
    return list;
}

static Value *read_dictionary(Script *script, const Node *node)
{
    Value *record = new_value(script, VALUE_RECORD, NULL);
    FOR_CHILDREN (child, node) {
        const char *key = value_text(evaluate(script, node_is(child, "pair") ? node_field(child, "key") : child));
        add_item(script, record, key, evaluate(script, node_field(child, "value")));
    }
    return record;
}

static Value *read_attribute(Script *script, const Node *node)
{
    return member_of(script, evaluate(script, node_field(node, "object")),
                     identifier(script, node_field(node, "attribute")));
}

static Value *reversed(Script *script, const char *text)
{
    size_t length = strlen(text);
    if (!checker_spend(script->checker, length))
        return script->unknown;
    char *backwards = arena_alloc(script->arena, length + 1, 1);
    for (size_t at = 0; at < length; at++)
        backwards[at] = text[length - 1 - at];
    return new_value(script, VALUE_STRING, backwards);
}

static Value *read_subscript(Script *script, const Node *node)
{
    Value *container = evaluate(script, node->first);
    Value *key = script->unknown;
    for (const Node *index = node->first->next; index; index = index->next) {
        if (text_is(index->text, "::-1") && container->kind == VALUE_STRING)
            return reversed(script, container->text);
        key = evaluate(script, index);
    }
    return python_element(script, container, key);
}

static Value *read_call(Script *script, const Node *node)
{
    Value *callee = evaluate(script, node_field(node, "function"));
    const Node *given = node_field(node, "arguments");
    Value *arguments =
        node_is(given, "argument_list") ? read_sequence(script, given) : new_value(script, VALUE_LIST, NULL);
    if (!node_is(given, "argument_list"))
        add_item(script, arguments, NULL, evaluate(script, given));
    return call_value(script, callee, arguments);
}

static Value *read_import(Script *script, const Node *node)
{
    FOR_CHILDREN (child, node) {
        const Node *alias = node_field(child, "alias");
        const char *module = dotted_name(script, alias ? node_field(child, "name") : child);
        Value *imported = python_import(script, module);
        const char *package = arena_copy(script->arena, module, strcspn(module, "."));
        if (alias || !strchr(module, '.'))
            bind_name(script, alias ? identifier(script, alias) : module, imported);
        else
            bind_name(script, package, new_value(script, VALUE_NAME, package));
    }
    return script->unknown;
}

static void import_star(Script *script, const char *module)
{
    import_module(script, module);
    const char *name = python_module_name(module);
    if (script->star_imports.count == STAR_IMPORTS_MAX)
        judge_shape(script->checker, SHAPE_SYNTAX_ERROR, "it has more than 64 star imports");
    else if (!list_contains(script->star_imports, name))
        LIST_ADD(script->arena, &script->star_imports, name);
}

/* "from a import b" is judged as the module a.b, which the pattern for a covers too. */
static Value *read_import_from(Script *script, const Node *node)
{
    const char *module = dotted_name(script, node_field(node, "module_name"));
    for (const Node *child = node->first->next; child; child = child->next) {
        if (node_is(child, "wildcard_import")) {
            import_star(script, module);
            continue;
        }
        const Node *alias = node_field(child, "alias");
        const char *name = dotted_name(script, alias ? node_field(child, "name") : child);
        import_module(script, arena_format(script->arena, "%s.%s", module, name));
        Value *package = new_value(script, VALUE_NAME, python_module_name(module));
        bind_name(script, alias ? identifier(script, alias) : name, member_of(script, package, name));
    }
    return script->unknown;
}

static void run_function(Script *script, const Node *definition, Value *arguments)
{
    size_t position = 0;
    FOR_CHILDREN (parameter, node_field(definition, "parameters")) {
        const Node *name = parameter;
        while (name && !node_is(name, "identifier"))
            name = name->first;
        if (!name)
            continue;
        const char *text = identifier(script, name);
        /* A default is worked out before the parameter hides anything, as in "def f(eval=eval)". */
        Value *fallback = evaluate(script, node_field(parameter, "value"));
        evaluate(script, node_field(parameter, "type"));
        Value *given =
            text_starts_with(parameter->text, "*") ? script->unknown : argument(script, arguments, position++, text);
        bind_in(script, script->scope, text, given == script->unknown ? fallback : given);
    }
    evaluate(script, node_field(definition, "return_type"));
    Value *value = evaluate(script, node_field(definition, "body"));
    if (node_is(definition, "lambda"))
        script->returned = value;
}

static Value *read_function(Script *script, const Node *node)
{
    /* Defaults and annotations belong to the scope around, which may be a class's. */
    FOR_CHILDREN (parameter, script->scope->is_class ? node_field(node, "parameters") : NULL)
        evaluate(script, node_field(parameter, "value"));
    evaluate(script, node_field(node, "type_parameters"));
    Value *function = define_function(script, node);
    bind_target(script, node_field(node, "name"), function);
    return function;
}

static Value *read_class(Script *script, const Node *node)
{
    evaluate(script, node_field(node, "superclasses"));
    evaluate(script, node_field(node, "type_parameters"));
    push_scope(script)->is_class = true;
    evaluate(script, node_field(node, "body"));
    script->scope = script->scope->parent;
    bind_target(script, node_field(node, "name"), script->unknown);
    return script->unknown;
}

static Value *read_for(Script *script, const Node *node)
{
    evaluate_for_each(script, evaluate(script, node_field(node, "right")), bind_target, node_field(node, "left"),
                      node_field(node, "body"));
    return evaluate(script, node_field(node, "alternative"));
}

static Value *read_comprehension(Script *script, const Node *node)
{
    push_scope(script);
    for (const Node *clause = node->first->next; clause; clause = clause->next) {
        if (!node_is(clause, "for_in_clause")) {
            evaluate(script, clause);
            continue;
        }
        Value *sequence = script->unknown;
        for (const Node *source = clause->first->next; source; source = source->next)
            sequence = evaluate(script, source);
        evaluate_for_each(script, sequence, bind_target, clause->first, clause->next ? NULL : node->first);
    }
    const Node *last = node->first;
    while (last->next)
        last = last->next;
    if (!node_is(last, "for_in_clause"))
        evaluate(script, node->first);
    script->scope = script->scope->parent;
    return script->unknown;
}

static Value *read_as(Script *script, const Node *node)
{
    Value *value = evaluate(script, node->first);
    bind_target(script, node->first ? node->first->next : NULL, value);
    return value;
}

static Value *read_outer_names(Script *script, const Node *node)
{
    FOR_CHILDREN (name, node)
        map_put(script->arena, &script->scope->outer_names, identifier(script, name), script);
    return script->unknown;
}

static Value *read_delete(Script *script, const Node *node)
{
    FOR_CHILDREN (target, node) {
        if (node_is(target, "identifier"))
            map_put(script->arena, &script->scope->names, identifier(script, target), NULL);
        else if (is_word_in(target->type, "expression_list tuple list parenthesized_expression"))
            read_delete(script, target);
        else
            evaluate(script, target);
    }
    return script->unknown;
}

/* The grammar takes "exec" before a string for Python 2's statement. */
static Value *read_exec_statement(Script *script, const Node *node)
{
    return call_value(script, unbound_name(script, "exec"), read_sequence(script, node));
}

static Value *read_nothing(Script *script, const Node *node)
{
    (void)node;
    return script->unknown;
}

/* Under another codec, as "# coding: utf-7" asks for, Python would run other text than was read here. */
static const char *refuse_other_codec(Text code)
{
    for (int line_number = 0; line_number < 2; line_number++) {
        size_t length = 0;
        while (length < code.length && !is_one_of(code.start[length], "\r\n"))
            length++;
        Text line = text_trim((Text){code.start, length});
        code = text_after(code, length + 1 + text_starts_with(text_after(code, length), "\r\n"));
        for (bool is_comment = text_starts_with(line, "#"); is_comment && line.length; line = text_after(line, 1)) {
            if (!text_starts_with(line, "coding:") && !text_starts_with(line, "coding="))
                continue;
            Text name = text_trim(text_after(line, strlen("coding:")));
            char codec[16] = "";
            for (size_t at = 0; at < name.length && at + 1 < sizeof codec && !is_one_of(name.start[at], " \t;:"); at++)
                codec[at] = (char)(name.start[at] == '_' ? '-' : tolower((unsigned char)name.start[at]));
            if (*codec && !is_word_in(codec, "utf-8 utf8 utf-8-sig ascii us-ascii latin-1 latin1 iso-8859-1 cp1252"))
                return "it declares an encoding other than UTF-8; remove the coding line";
        }
    }
    return NULL;
}

static const NodeRule NODE_RULES[] = {
    {"identifier", read_identifier},
    {"attribute", read_attribute},
    {"subscript", read_subscript},
    {"call", read_call},
    {"string concatenated_string", read_string},
    {"integer true false none", read_constant},
    {"list tuple expression_list argument_list", read_sequence},
    {"dictionary", read_dictionary},
    {"parenthesized_expression await interpolation conditional_expression", read_first_child},
    {"binary_operator boolean_operator augmented_assignment", read_operation},
    {"assignment", read_assignment},
    {"named_expression", read_named_expression},
    {"as_pattern", read_as},
    {"import_statement", read_import},
    {"import_from_statement", read_import_from},
    {"function_definition lambda", read_function},
    {"class_definition", read_class},
    {"for_statement", read_for},
    {"list_comprehension set_comprehension dictionary_comprehension generator_expression", read_comprehension},
    {"if_statement while_statement try_statement match_statement", evaluate_maybe},
    {"return_statement", evaluate_return},
    {"global_statement nonlocal_statement", read_outer_names},
    {"delete_statement", read_delete},
    {"exec_statement", read_exec_statement},
    {"future_import_statement case_pattern", read_nothing},
    {0},
};

const ScriptLanguage PYTHON = {LANGUAGE_PYTHON,    NODE_RULES,   PYTHON_APIS,
                               refuse_other_codec, run_function, python_special_member};
