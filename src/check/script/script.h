/* Evaluates a Python or Node program, as far as constants allow. */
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
    const Node *definition; /* NULL in a function of an earlier cell, until its source in `text` is parsed */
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

/* What a session's earlier cells left. */
typedef struct {
    StringList names; /* the most recently bound first */
    Map values;
    StringList imports;
} Recalled;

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
    StringList bound_names; /* in the outermost scope, in order */
    Recalled recalled;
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
    const char *(*why_unreadable)(Text code);
    /* Binds the parameters in the new scope and evaluates the body. `arguments` may be unknown. */
    void (*run_function)(Script *script, const Node *definition, Value *arguments);
    /* The member of a library's name, where it is not simply "name.member"; else NULL. */
    Value *(*special_member)(Script *script, const char *name, const char *member);
};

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
