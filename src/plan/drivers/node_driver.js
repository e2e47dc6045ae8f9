/*
 * Runs a session's Node cells in one global scope. It lives in the jail, with the payload's rights.
 *
 * The front sends each cell over CONTROL, and gets a reply when the cell has ended. A message is a run of fields, each
 * NAME NUL VALUE NUL. A cell ends with the field `code`, and a reply with `status`.
 *
 *     cell:   folder, variable*, argument*, file?, module?, last?, code
 *     reply:  value?, (image-type, image)*, folder, status
 *
 * A cell becomes the body of an async function, and its top-level declarations become properties of the global object.
 * It has ended when the event loop is empty. Servers and watchers do not count, nor does what an earlier cell left.
 * An interval counts for PATIENCE_MS, and a connection until it has been silent for that long.
 */
'use strict';

const { executionAsyncId } = require('async_hooks');
const fs = require('fs');
const Module = require('module');
const net = require('net');
const path = require('path');
const timers = require('timers');
const timerPromises = require('timers/promises');
const { pathToFileURL } = require('url');
const util = require('util');
const vm = require('vm');

const CONTROL = 253;
const VALUE_MAX = 1 << 20;
const IMAGE_MAX = 22 << 20; // 30 MiB in base64
const CUT_MARK = '... [cut at 1 MiB]';
const INTERRUPTED = 130;
const POLL_MS = 20;
const PATIENCE_MS = 1000;
const IMAGE_SIGNATURES = { 'image/png': '89504e470d0a1a0a', 'image/jpeg': 'ffd8ff' };
const MODULE_NAMES = ['require', 'module', 'exports', '__filename', '__dirname'];
const BUILT_IN_NAMES = new Set([...Object.getOwnPropertyNames(globalThis), ...MODULE_NAMES]);

const { setInterval, clearInterval, setImmediate } = timers;
const exitProcess = process.exit.bind(process);
const reallyExit = process.reallyExit.bind(process); // what process.exit calls after the listeners for 'exit'

/* Node's own prompt uses the same parser and the same SIGINT watchdog. Neither has a public name. */
const watchdog = process.binding('contextify');
const acorn = {};
vm.compileFunction(process.binding('natives')['internal/deps/acorn/acorn/dist/acorn'], ['exports', 'module'])(
    acorn,
    {},
);

let cell = null; // the one that is running
let cellCount = 0;
let lastValue; // `_`, unless a cell has taken that name

/* ---- Rewriting a cell ---- */

class ParseError extends Error {}

function parse(code, isModule) {
    const parseAs = (text, sourceType) =>
        acorn.parse(text, {
            ecmaVersion: 'latest',
            sourceType,
            allowAwaitOutsideFunction: true,
            allowReturnOutsideFunction: true,
            preserveParens: true,
        });
    const attempts = (isModule ? ['module', 'script'] : ['script', 'module']).map((type) => [code, type]);
    if (/^\s*\{[^]*\}\s*$/.test(code)) attempts.unshift([`(${code})`, 'script']); // an object, as at the prompt
    let furthest;
    for (const [text, sourceType] of attempts) {
        try {
            return { text, tree: parseAs(text, sourceType) };
        } catch (error) {
            if (!error.loc) throw error;
            if (text === code && !(furthest?.pos >= error.pos)) furthest = error;
        }
    }
    const { line, column } = furthest.loc;
    const excerpt = `${code.split('\n')[line - 1]}\n${' '.repeat(column)}^`;
    const message = furthest.message.replace(/ \(\d+:\d+\)$/, '');
    throw new ParseError(`${cell.name}:${line}\n${excerpt}\n\nSyntaxError: ${message}`);
}

function boundNames(pattern) {
    if (!pattern) return [];
    if (pattern.type === 'Identifier') return [pattern.name];
    const parts = pattern.properties ?? pattern.elements ?? [pattern.left ?? pattern.argument ?? pattern.value];
    return parts.flatMap(boundNames);
}

/* Edits keep every line where it is, so that stack traces stay right. `$cell$` is the cell's Runtime. */
class Rewriter {
    constructor(text) {
        this.text = text;
        this.edits = [];
        this.imports = [];
        this.vars = [];
        this.functions = [];
        this.names = [];
    }

    replace(start, end, text) {
        const lineEnds = this.text.slice(start, end).replace(/[^\n]/g, '');
        this.edits.push({ start, end, text: (lineEnds ? text : text.padEnd(end - start)) + lineEnds });
    }

    insert(position, text) {
        this.replace(position, position, text);
    }

    /* Visits in source order, so that edits at one position nest properly. */
    visit(node, parent, isTopLevel) {
        if (node.type === 'ImportExpression') this.replace(node.start, node.start + 'import'.length, '$cell$.import');
        if (node.type === 'MetaProperty' && node.meta.name === 'import')
            this.replace(node.start, node.end, '$cell$.meta');
        if (isTopLevel && node.type === 'VariableDeclaration' && node.kind === 'var')
            return this.variables(node, parent);
        const isAwait = isTopLevel && node.type === 'AwaitExpression';
        const isAwaitBody = isTopLevel && parent?.type === 'ForOfStatement' && parent.await && parent.body === node;
        if (isAwait) this.insert(node.argument.start, ' $cell$.resume(');
        if (isAwaitBody) this.insert(node.start, '{await $cell$.resume();');
        const staysTopLevel = isTopLevel && !/Function|StaticBlock/.test(node.type);
        const children = Object.values(node)
            .flat()
            .filter((child) => typeof child?.type === 'string');
        for (const child of children.sort((a, b) => a.start - b.start)) this.visit(child, node, staysTopLevel);
        if (isAwait) this.insert(node.end, ')');
        if (isAwaitBody) this.insert(node.end, '}');
    }

    /* `let a = 1, b` becomes `void (a = 1, b = undefined)`, after the names have been declared. */
    variables(node, parent) {
        const { kind, declarations } = node;
        const names = declarations.flatMap(({ id }) => boundNames(id));
        this.names.push(...names);
        if (kind === 'var') this.vars.push(...names);
        const isLoopTarget = parent?.left === node;
        const declare = kind === 'var' ? '' : `$cell$.declare('${kind}',${JSON.stringify(names)}),`;
        this.replace(node.start, declarations[0].start, isLoopTarget ? '' : `void(${declare}`);
        for (const declaration of declarations) {
            this.visit(declaration, node, true);
            if (!declaration.init && kind !== 'var') this.insert(declaration.end, '=undefined');
        }
        const needsSemicolon = parent?.init !== node && this.text[node.end - 1] !== ';';
        if (!isLoopTarget) this.insert(declarations.at(-1).end, needsSemicolon ? ');' : ')');
    }

    /* Imports move to the start, where a module's run too. */
    import(node) {
        const nameOf = (name) => name.name ?? name.value;
        const attributes = Object.fromEntries(
            (node.attributes ?? []).map(({ key, value }) => [nameOf(key), value.value]),
        );
        const options = node.attributes?.length ? { with: attributes } : undefined;
        const specifiers = node.type === 'ImportDeclaration' ? node.specifiers : [];
        const bindings = specifiers.map(({ type, local, imported }) => [
            local.name,
            imported ? nameOf(imported) : type === 'ImportDefaultSpecifier' ? 'default' : null,
        ]);
        this.names.push(...bindings.map(([name]) => name));
        this.imports.push(
            `await $cell$.resume($cell$.link(...${JSON.stringify([node.source.value, bindings, options])}));`,
        );
        for (const [name] of bindings)
            if (BUILT_IN_NAMES.has(name)) this.imports.push(`${name}=$cell$.linked.${name};`);
        this.replace(node.start, node.end, ';');
    }

    statement(node, isLast) {
        if (node.source) return this.import(node);
        if (node.type.startsWith('Export')) {
            const { declaration } = node;
            if (!declaration) return this.replace(node.start, node.end, ';');
            const isNamed =
                declaration.type === 'VariableDeclaration' || (/Declaration/.test(declaration.type) && declaration.id);
            this.replace(node.start, declaration.start, isNamed ? ';' : ';$cell$.exported=');
            if (isNamed) return this.statement(declaration, false);
            this.visit(declaration, node, true);
            return this.insert(node.end, ';');
        }
        if (node.type === 'VariableDeclaration' && !node.kind.includes('using')) return this.variables(node, null);
        if (node.type === 'ClassDeclaration') {
            this.names.push(node.id.name);
            this.insert(node.start, `;$cell$.declare('let',['${node.id.name}']);${node.id.name}=`);
            this.visit(node, null, true);
            return this.insert(node.end, ';');
        }
        if (node.type === 'FunctionDeclaration') this.functions.push(node.id.name);
        if (!isLast || node.type !== 'ExpressionStatement') return this.visit(node, null, true);
        this.insert(node.start, ';$cell$.value=(0,');
        this.visit(node.expression, node, true);
        this.insert(node.expression.end, ')');
    }

    /* The first line is the driver's, and the cell's own lines follow. */
    rewrite(tree) {
        const statements = tree.body.filter(({ type }) => type !== 'EmptyStatement');
        for (const node of statements) this.statement(node, node === statements.at(-1));
        if (this.text.startsWith('#!')) this.replace(0, 2, '//');
        let body = '';
        let position = 0;
        for (const { start, end, text } of this.edits.sort((a, b) => a.start - b.start)) {
            body += this.text.slice(position, start) + text;
            position = end;
        }
        const isStrict = tree.sourceType === 'module' || tree.body.some(({ directive }) => directive === 'use strict');
        const declared = [...this.names, ...this.functions].filter((name) => BUILT_IN_NAMES.has(name));
        const start = [...new Set([...shadows.keys(), ...declared])].map(
            (name) =>
                (this.functions.includes(name) ? '' : `var ${name}=$cell$.shadowed('${name}');`) +
                `$cell$.shadow('${name}',()=>${name});`,
        );
        start.push(`$cell$.hoist(${JSON.stringify(this.vars)});`);
        for (const name of this.functions) start.push(`$cell$.share('${name}',()=>${name},$cell$=>${name}=$cell$);`);
        const head = `(function($cell$,${MODULE_NAMES}){${isStrict ? "'use strict';" : ''}return async()=>{`;
        return `${head}${start.join('')}${this.imports.join('')}\n${body}${this.text.slice(position)}\n}})`;
    }
}

/* ---- Variables that last ---- */

/*
 * A cell's `const URL = ...` must not replace the global that libraries use. Such a name is a local variable, and
 * each cell copies it from the cell before, through the getter here.
 */
const shadows = new Map();

/* A function declaration stays local to its cell, to keep its hoisting. These setters pass a new definition on. */
const functionSetters = new Map();

function defineGlobal(name, descriptor) {
    Object.defineProperty(globalThis, name, { configurable: true, enumerable: true, ...descriptor });
}

/* A global that a cell may take for its own use. */
function defineDefault(name, get) {
    defineGlobal(name, { enumerable: false, get, set: (value) => defineGlobal(name, { value, writable: true }) });
}

function updateFunctions(name, value) {
    for (const set of functionSetters.get(name) ?? []) set(value);
}

function defineConstant(name, get) {
    defineGlobal(name, {
        get,
        set() {
            throw new TypeError('Assignment to constant variable.');
        },
    });
}

/* What a rewritten cell calls. */
class Runtime {
    constructor(owner) {
        const filename = owner.file ? path.resolve(owner.file) : path.join(process.cwd(), '[cell]');
        const main = new Module('.');
        Object.assign(main, { filename, path: path.dirname(filename) });
        main.paths = Module._nodeModulePaths(main.path);
        process.mainModule = main;
        main._compile('module.exports = [require, (name, options) => import(name, options)]', filename);
        const [requireHere, importHere] = main.exports;
        main.exports = {};
        this.owner = owner;
        this.import = importHere;
        this.meta = { url: pathToFileURL(filename).href, filename, dirname: main.path };
        this.locals = {
            require: requireHere,
            module: main,
            exports: main.exports,
            __filename: filename,
            __dirname: main.path,
        };
        this.linked = {};
        this.value = undefined;
    }

    shadowed(name) {
        return shadows.has(name) ? shadows.get(name)() : (this.locals[name] ?? globalThis[name]);
    }

    shadow(name, get) {
        shadows.set(name, get);
    }

    /* The old value stays until the new one is assigned, so a declaration that throws loses nothing. */
    declare(kind, names) {
        for (const name of names.filter((each) => !BUILT_IN_NAMES.has(each))) {
            const old = Object.getOwnPropertyDescriptor(globalThis, name);
            const missing = () => {
                throw new ReferenceError(`${name} is not defined`);
            };
            defineGlobal(name, {
                enumerable: old?.enumerable ?? false,
                get: old ? (old.get ?? (() => old.value)) : missing,
                set(value) {
                    updateFunctions(name, value);
                    if (kind === 'const') defineConstant(name, () => value);
                    else defineGlobal(name, { value, writable: true });
                },
            });
        }
    }

    hoist(names) {
        for (const name of names.filter((each) => !BUILT_IN_NAMES.has(each))) {
            const exists = Object.prototype.propertyIsEnumerable.call(globalThis, name);
            const value = exists ? globalThis[name] : undefined;
            this.declare('var', [name]);
            if (!functionSetters.has(name)) globalThis[name] = value;
        }
    }

    share(name, get, set) {
        if (BUILT_IN_NAMES.has(name)) return;
        updateFunctions(name, get());
        functionSetters.set(name, [...(functionSetters.get(name) ?? []), set]);
        defineGlobal(name, { get, set: (value) => updateFunctions(name, value) });
    }

    async link(specifier, bindings, options) {
        Module.syncBuiltinESMExports(); // for this cell's process.stdin
        const namespace = await this.import(specifier, options ?? undefined);
        for (const [name, exported] of bindings) {
            if (exported !== null && !(exported in namespace)) {
                throw new SyntaxError(
                    `The requested module '${specifier}' does not provide an export named '${exported}'`,
                );
            }
            const get = () => (exported === null ? namespace : namespace[exported]);
            if (BUILT_IN_NAMES.has(name)) this.linked[name] = get();
            else defineConstant(name, get);
        }
    }

    /* Stands in each top-level await: what follows it can be interrupted, and never runs once the cell has ended. */
    resume(awaited) {
        return new Promise((resolve, reject) => {
            const continueWith = (settle) => (result) => {
                if (cell !== this.owner) return;
                if (guardedAsyncId !== null) settle(result);
                else setImmediate(() => cell === this.owner && interruptibly(() => settle(result)));
            };
            Promise.resolve(awaited).then(continueWith(resolve), continueWith(reject));
        });
    }
}

/* ---- Interrupts and exits ---- */

const EXIT = Symbol('process.exit'); // thrown to unwind the stack
const guardContext = vm.createContext({ step: null });
const guardScript = new vm.Script('step()', { filename: __filename });
let guardedAsyncId = null; // not null within interruptibly()

/* Whether SIGINT came since the last call. The watchdog counts its starts, so it stays on. */
function takeInterrupt() {
    watchdog.startSigintWatchdog();
    return watchdog.stopSigintWatchdog();
}

/* Runs `step`, and the promise callbacks that follow from it, so that SIGINT stops even a busy loop. */
function interruptibly(step) {
    if (takeInterrupt()) return abort(INTERRUPTED);
    guardedAsyncId = executionAsyncId();
    guardContext.step = () => {
        step();
        process._tickCallback();
    };
    try {
        guardScript.runInContext(guardContext, { breakOnSigint: true, displayErrors: false });
    } catch (error) {
        if (error?.code !== 'ERR_SCRIPT_EXECUTION_INTERRUPTED') throw error;
        abort(INTERRUPTED);
        // It stopped within a nextTick callback. Only an uncaught exception makes Node reset its stack of callbacks.
        if (executionAsyncId() !== guardedAsyncId) throw EXIT;
    } finally {
        guardedAsyncId = null;
    }
}

function watchInterrupts() {
    watchdog.startSigintWatchdog();
    // A listener for SIGINT would make Node take the signal away from the watchdog.
    for (const listener of process.listeners('newListener')) {
        process.off('newListener', listener);
        process.on('newListener', (event, ...rest) => event === 'SIGINT' || listener(event, ...rest));
    }
}

/* Ends the last cell and the process. The reply is sent from process.reallyExit, after all output. */
function exitScript(status) {
    try {
        exitProcess(status);
    } catch (error) {
        printError(error);
        process.reallyExit(1);
    }
}

function exitCell(code) {
    const status = Number(code ?? process.exitCode ?? 0) & 0xff;
    if (cell?.isLast) exitScript(status);
    abort(status);
    // An interrupt unwinds the stack without running the cell's `catch` blocks, as a real exit does.
    if (guardedAsyncId !== null) {
        process.kill(process.pid, 'SIGINT');
        sleep(10000);
    }
    throw EXIT;
}

const DRIVER_FRAME = /^\s+at .*(\[cell \d+\]:0:|node:(vm|internal\/timers|internal\/process\/task_queues):)/;

function describeError(error) {
    if (error instanceof ParseError) return error.message;
    if (!util.types.isNativeError(error)) return `Uncaught ${util.inspect(error)}`;
    const withoutDriver = (line) => {
        if (!line.includes(__filename) && !DRIVER_FRAME.test(line)) return `\n${line}`;
        return line.endsWith(' {') ? ' {' : ''; // the error's properties follow its last frame
    };
    return util.inspect(error).split('\n').map(withoutDriver).join('').slice(1);
}

function printError(error) {
    writeAll(2, Buffer.from(`${describeError(error)}\n`));
}

function fail(error) {
    if (error === EXIT) return;
    printError(error);
    abort(1);
}

/* ---- Streams ---- */

function sleep(milliseconds) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

function writeAll(descriptor, bytes) {
    for (let done = 0; done < bytes.length;) {
        try {
            done += fs.writeSync(descriptor, bytes, done);
        } catch (error) {
            if (error.code !== 'EAGAIN' && error.code !== 'EINTR') throw error;
            sleep(1);
        }
    }
}

/* Node's own write queues output, and stays stuck for good if an interrupt stops it halfway. */
function writeDirectly(stream) {
    stream._handle?.setBlocking(true);
    stream.write = (chunk, encoding, callback) => {
        const isEncoded = typeof encoding === 'string';
        writeAll(stream.fd, ArrayBuffer.isView(chunk) ? chunk : Buffer.from(chunk, isEncoded ? encoding : 'utf8'));
        const done = typeof encoding === 'function' ? encoding : callback;
        if (done) process.nextTick(done, null);
        return true;
    };
}

/* Descriptor 0 is non-blocking only while this stream reads it, since fs.readFileSync(0) fails on such a one. */
function openStdin() {
    const kind = fs.fstatSync(0);
    if (!kind.isFIFO() && !kind.isSocket()) return fs.createReadStream(null, { fd: 0, autoClose: false });
    const stream = new net.Socket({ fd: 0, readable: true, writable: false, manualStart: true });
    const setBlocking = (isBlocking) => stream._handle?.setBlocking(isBlocking);
    for (const [method, isBlocking] of [
        ['_read', false],
        ['_destroy', true],
    ]) {
        stream[method] = (...all) => {
            setBlocking(isBlocking);
            net.Socket.prototype[method].apply(stream, all);
        };
    }
    setBlocking(true);
    return Object.assign(stream, { fd: 0 }).on('pause', stream.unref).on('resume', stream.ref);
}

let stdin = null; // the running cell's, once it has asked for it

/* ---- When a cell has ended ---- */

const workers = []; // started since the last cell began
let isInBackground = false; // within the callback of a timer that no cell waits for

/* Notes each timer in its cell, to cancel it if the cell is aborted, and makes its callback interruptible. */
function trackTimers(name, clear) {
    const original = timers[name];
    const repeats = name === 'setInterval';
    function start(callback, ...rest) {
        if (typeof callback !== 'function') return original(callback, ...rest);
        const owner = isInBackground ? null : cell;
        const timer = original(
            function (...all) {
                if (!repeats) owner?.timers.delete(timer);
                isInBackground = owner === null || owner !== cell || (repeats && !timer.hasRef());
                try {
                    if (cell) interruptibly(() => callback.apply(this, all));
                    else callback.apply(this, all);
                } catch (error) {
                    // The cell that runs now did not start this timer, and must not fail for it.
                    if (!isInBackground || error === EXIT || process.listenerCount('uncaughtException') > 1) throw error;
                    printError(error);
                } finally {
                    isInBackground = false;
                }
            },
            ...rest,
        );
        owner?.timers.set(timer, clear);
        if (repeats) owner?.intervals.set(timer, Date.now());
        if (!owner && name !== 'setImmediate') timer.unref();
        return timer;
    }
    Object.defineProperties(start, Object.getOwnPropertyDescriptors(original));
    globalThis[name] = timers[name] = start;
}

/* These timers cannot be reached, so a tracked one of the same length holds the cell in their place. */
function trackPromisedTimeouts() {
    const original = timerPromises.setTimeout;
    timerPromises.setTimeout = (delay, value, options) => {
        if (options?.ref === false) return original(delay, value, options);
        const elapsed = original(delay, value, { ...options, ref: false });
        return new Promise((resolve, reject) => {
            const timer = timers.setTimeout(() => resolve(elapsed), delay);
            elapsed.catch((error) => {
                timers.clearTimeout(timer);
                reject(error);
            });
        });
    };
}

function isSilent(socket) {
    const bytes = socket.bytesRead + socket.bytesWritten;
    if (cell.traffic.get(socket)?.bytes !== bytes) cell.traffic.set(socket, { bytes, since: Date.now() });
    return Date.now() - cell.traffic.get(socket).since >= PATIENCE_MS;
}

function isPending(value) {
    return util.types.isPromise(value) && /^\S+ \{\s+<pending>/.test(util.inspect(value, { depth: 0 }));
}

function holdsCell(handle, children) {
    if (handle === stdin || typeof handle.postMessage === 'function') return true;
    if (children.some((child) => child === handle || child.stdio?.includes(handle))) return true;
    const isClient = handle instanceof net.Socket && !handle.server && handle.fd === undefined;
    return isClient && (handle.connecting || handle._httpMessage || isPending(cell.runtime.value) || !isSilent(handle));
}

/* Lets the event loop end in spite of what may stay open for ever. All of it goes on working between cells. */
function releaseHandles() {
    if (cell.isLast) return;
    const handles = process._getActiveHandles();
    const children = handles.filter((handle) => handle.spawnfile !== undefined);
    for (const handle of handles) if (!holdsCell(handle, children)) handle.unref?.();
    for (const [timer, since] of cell.intervals) if (Date.now() - since >= PATIENCE_MS) timer.unref();
}

/* Ends the cell now, as an error or an exit ends a script. The first status counts. */
function abort(status) {
    if (!cell || cell.status !== null) return;
    const aborted = cell;
    aborted.status = status;
    for (const [timer, clear] of aborted.timers) clear(timer);
    setImmediate(() => cell === aborted && finish());
}

function showValue(value) {
    const text = util.inspect(value).replaceAll('\0', '\\x00');
    if (Buffer.byteLength(text) <= VALUE_MAX) return text;
    return (
        Buffer.from(text)
            .toString('utf8', 0, VALUE_MAX - CUT_MARK.length - 3)
            .replace(/\ufffd$/, '') + CUT_MARK
    );
}

function valueFields(value) {
    if (value === undefined) return [];
    const head = Buffer.isBuffer(value) ? value.toString('hex', 0, 8) : '';
    const type = Object.keys(IMAGE_SIGNATURES).find((each) => head.startsWith(IMAGE_SIGNATURES[each]));
    if (!type) return ['value', showValue(value)];
    if (value.length > IMAGE_MAX)
        return ['value', `[1 image(s) left out: one cell returns at most 30 MiB of them]\n${showValue(value)}`];
    return ['value', showValue(value), 'image-type', type, 'image', value.toString('base64')];
}

function sendReply(ended, status) {
    let fields = [];
    let { folder } = ended;
    try {
        if (ended.status === null) fields = valueFields(ended.runtime?.value);
    } catch (error) {
        printError(error);
        status = 1;
    }
    try {
        folder = fs.realpathSync.native('.');
    } catch {
        // The folder has been removed.
    }
    writeAll(CONTROL, Buffer.from([...fields, 'folder', folder, 'status', status, ''].join('\0')));
}

function finish() {
    const ended = cell;
    const status = ended.status ?? Number(process.exitCode ?? 0) & 0xff;
    if (ended.isLast) exitScript(status);
    cell = null;
    process.exitCode = undefined;
    clearInterval(ended.poll);
    ended.timers.clear();
    for (const timer of ended.intervals.keys()) timer.unref();
    stdin?.destroy();
    stdin = null;
    for (const [name, value] of ended.previous) {
        if (value === undefined) delete process.env[name];
        else process.env[name] = value;
    }
    takeInterrupt();
    sendReply(ended, status);
    if (ended.runtime?.value !== undefined) lastValue = ended.runtime.value;
    control.ref();
}

/* ---- Running a cell ---- */

function evaluate(running) {
    process.chdir(running.folder);
    const { text, tree } = parse(running.code.replace(/^\ufeff/, ''), running.isModule);
    const runtime = (running.runtime = new Runtime(running));
    const source = new Rewriter(text).rewrite(tree);
    const body = vm.runInThisContext(source, { filename: running.name, lineOffset: -1 });
    const returned = () => {
        if (cell !== running) return;
        running.poll.unref();
        releaseHandles();
    };
    const failed = (error) => cell === running && fail(error);
    body.call(runtime.locals.exports, runtime, ...MODULE_NAMES.map((name) => runtime.locals[name]))().then(
        returned,
        failed,
    );
}

function run(fields) {
    const all = (wanted) => fields.filter(([name]) => name === wanted).map(([, value]) => value);
    const [file] = all('file');
    takeInterrupt();
    // No cell waits for what an earlier one left.
    for (const handle of [...process._getActiveHandles(), ...workers.splice(0)]) handle.unref?.();
    cellCount += 1;
    cell = {
        code: all('code')[0],
        folder: all('folder')[0],
        file,
        name: file ?? `[cell ${cellCount}]`,
        isModule: all('module').length > 0,
        isLast: all('last').length > 0,
        status: null, // until it is aborted
        previous: new Map(),
        timers: new Map(), // each with the function that cancels it
        intervals: new Map(), // each with the time of its start
        traffic: new WeakMap(),
        poll: setInterval(
            () => (takeInterrupt() ? abort(INTERRUPTED) : cell.poll.hasRef() || releaseHandles()),
            POLL_MS,
        ),
    };
    for (const variable of all('variable')) {
        const name = variable.slice(0, variable.indexOf('='));
        if (!cell.previous.has(name)) cell.previous.set(name, process.env[name]);
        process.env[name] = variable.slice(name.length + 1);
    }
    process.argv.splice(1, Infinity, path.resolve(cell.folder, file ?? '[cell]'), ...all('argument'));
    interruptibly(() => evaluate(cell));
}

let received = [];

function receive(chunk) {
    received.push(chunk);
    if (chunk.at(-1) !== 0) return;
    const parts = Buffer.concat(received).toString().split('\0');
    if (parts.length % 2 === 0 || parts.at(-3) !== 'code') return;
    received = [];
    const fields = parts.slice(0, -1).flatMap((name, index) => (index % 2 ? [] : [[name, parts[index + 1]]]));
    setImmediate(run, fields); // outside the socket's own callback, which an interrupt must not unwind
}

watchInterrupts();
writeDirectly(process.stdout);
writeDirectly(process.stderr);
trackTimers('setTimeout', timers.clearTimeout);
trackTimers('setInterval', timers.clearInterval);
trackTimers('setImmediate', timers.clearImmediate);
trackPromisedTimeouts();
Object.defineProperty(process, 'stdin', { configurable: true, enumerable: true, get: () => (stdin ??= openStdin()) });
defineDefault('_', () => lastValue);
for (const name of Module.builtinModules)
    if (/^[a-z]\w*$/.test(name) && !BUILT_IN_NAMES.has(name)) defineDefault(name, () => require(name));
process.exit = exitCell;
process.reallyExit = (status) => {
    if (cell?.isLast) sendReply(cell, status & 0xff);
    reallyExit(status);
};
process.on('uncaughtException', (error) => process.listenerCount('uncaughtException') > 1 || fail(error));
process.on('worker', (worker) => workers.push(worker));
// One more turn of the loop lets other listeners, such as that of node:test, write before the reply.
process.on('beforeExit', () => cell && setImmediate((idle) => cell === idle && finish(), cell));

const control = new net.Socket({ fd: CONTROL, readable: true, writable: false });
control.on('data', receive).on('close', () => reallyExit(0));
