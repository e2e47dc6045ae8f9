/* What the check knows of a running Python or Node program. */
#pragma once

#include "check/script/languages.h"
#include "check/syntax.h"

typedef enum {
    VALUE_UNKNOWN,
    VALUE_NAME, /* something from a library, by its dotted name; "()" in it stands for a call's result */
    VALUE_STRING,
    VALUE_PATH,
    VALUE_LIST,
    VALUE_RECORD,
    VALUE_METHOD,   /* of `receiver`, not yet called */
    VALUE_FUNCTION, /* of the script's own */
} ValueKind;

typedef struct Value Value;
typedef struct Scope Scope;

typedef struct {
    const char *key; /* NULL in a list, and for a positional argument */
    Value *value;
} Item;

struct Value {
    ValueKind kind;
    const char *text;
    LIST_OF(Item) items;
    Value *receiver;
    const Node *definition;
    Scope *closure;
    bool is_running;
    bool was_called;
};

struct Scope {
    Map names;
    Map outer_names; /* declared global or nonlocal */
    Scope *parent;
    bool is_function;
    bool is_class;
};

typedef struct {
    const char *module;
    Text site;
} Import;

typedef struct {
    Checker *checker;
    Arena *arena;
    const ScriptLanguage *language;
    Surroundings around;
    Value *unknown;
    Scope *scope;
    Value *returned;
    LIST_OF(Value *) functions;
    LIST_OF(Import) imports; /* judged last, when it is known what they were aimed at */
    StringList star_imports;
    unsigned depth;
    unsigned conditions;
    bool in_endless_loop;
    bool dials_loopback;
    bool dials_remote;
} Script;

typedef struct {
    const char *name;
    const char *detail; /* from the table's row */
    Value *arguments;
} ApiCall;

typedef Value *Effect(Script *script, const ApiCall *call);

typedef struct {
    const char *module; /* the names' common start, or "" */
    const char *names;
    Effect *effect;
    const char *detail;
} Api;

typedef Value *NodeHandler(Script *script, const Node *node);

typedef struct {
    const char *types;
    NodeHandler *handle;
} NodeRule;

struct ScriptLanguage {
    Language language;
    const NodeRule *node_rules; /* both end with a row of NULLs */
    const Api *apis;
    /* Optional. Says why the code cannot be read, or returns NULL. */
    const char *(*object_to)(Text code);
    /* Binds the parameters in the new scope and evaluates the body. `arguments` may be unknown. */
    void (*run_function)(Script *script, const Node *definition, Value *arguments);
    /* The member of a library's name, where it is not simply "name.member"; else NULL. */
    Value *(*special_member)(Script *script, const char *name, const char *member);
};

/* values.c */
Value *new_value(Script *script, ValueKind kind, const char *text);
void add_item(Script *script, Value *container, const char *key, Value *value);
/* Adds the items of `part`, or one unknown item if they are not known. */
void add_spread(Script *script, Value *list, const Value *part);
/* The value as text, with marks where it is unknown. */
const char *value_text(const Value *value);
bool is_text(const Value *value);
StringList value_words(Script *script, const Value *list);
/* By position, or by one of the space-separated keywords. Unknown if absent. */
Value *argument(Script *script, const Value *arguments, size_t position, const char *keywords);
/* A keyword argument, or a key of an options object. NULL if absent. */
Value *option_argument(const Value *arguments, const char *key);
bool is_true(const Value *value);
Value *concatenate(Script *script, const Value *left, const Value *right);
const char *join_path(Script *script, const char *folder, const char *path);

/* script.c */
Value *evaluate(Script *script, const Node *node);
Value *evaluate_children(Script *script, const Node *node);
Value *evaluate_maybe(Script *script, const Node *node);
Value *evaluate_return(Script *script, const Node *node);
/* Evaluates `body` once for each element that is worth it, after `bind` has bound `target` to it. */
typedef void Binder(Script *script, const Node *target, Value *value);
void evaluate_for_each(Script *script, Value *sequence, Binder *bind, const Node *target, const Node *body);
Scope *push_scope(Script *script);
Value *look_up(const Script *script, const char *name);
void bind_in(Script *script, Scope *scope, const char *name, Value *value);
Value *define_function(Script *script, const Node *definition);
Value *import_module(Script *script, const char *module);
/* Judges the name, and returns it as a value. */
Value *library_name(Script *script, const char *name);
Value *member_of(Script *script, Value *object, const char *member);
Value *element_of(Script *script, Value *container, const Value *key);
Value *call_value(Script *script, Value *callee, Value *arguments);
/* Evaluates code in the script's own language and scope. */
void evaluate_code(Script *script, const char *code);

/* methods.c: strings, paths and lists */
Value *call_method(Script *script, Value *receiver, const char *method, Value *arguments);
/* "%s" and "{}" */
Value *fill_format(Script *script, const char *format, char opener, Value *arguments);

/* effects.c: what the rows of both languages' tables point to */
const Api *find_api(const ScriptLanguage *language, const char *name);
/* For a call that no row knows: guesses from the last part of its name. Returns NULL if it tells nothing. */
Value *call_by_verb(Script *script, const char *name, Value *arguments, bool *only_loopback);
Effect effect_shell, effect_spawn, effect_exec, effect_files, effect_open, effect_remove, effect_change_folder;
Effect effect_eval, effect_fork, effect_decode, effect_same, effect_join, effect_resolve, effect_parent;
Effect effect_home, effect_folder, effect_temporary, effect_environment, effect_member;
