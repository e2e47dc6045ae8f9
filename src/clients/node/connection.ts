// One "jailexec --jsonl" process: writes its lines, and hands each record to whoever sent that id.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { errorOf, JailexecError } from "./error.js";
import { argumentsOf, binaryOf, spell, startFailure, type Flags } from "./flags.js";
import { resultOf, type AuditRecord, type Result } from "./result.js";

/** The keys of a request or an operation, in camel case. Bytes go as KEY_base64. */
export type Fields = Record<string, unknown>;

export interface Exchange {
  id: string;
  result: Promise<Result>;
}

export interface Listening {
  onOutput?: ((record: AuditRecord) => void) | undefined;
  /** Gets the request's own result, even where the exchange goes on after it. */
  onResult?: (record: AuditRecord) => void;
  /** Of a background command, wait for the job's end and not only for its start. */
  followsJob?: boolean;
}

interface Waiter extends Listening {
  check?: AuditRecord;
  /** Its request has had its result, and it waits for the job. */
  isJob?: boolean;
  resolve(result: Result): void;
  reject(error: Error): void;
}

const DIAGNOSTICS_KEPT = 4096;

function lineOf(id: string, fields: Fields): string {
  // JSON would turn these into null and {}, and the command would run without its limit or its variables.
  for (const [name, value] of Object.entries(fields))
    if (Number.isNaN(value) || value instanceof Map)
      throw new JailexecError(`${name}: a request cannot hold NaN or a Map`);
  const entries = Object.entries(fields).map(([name, value]) =>
    value instanceof Uint8Array
      ? [`${spell(name, "_")}_base64`, Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64")]
      : [spell(name, "_"), value],
  );
  if ("id" in fields) throw new JailexecError("the client chooses each id; put your own label in meta");
  return `${JSON.stringify({ id, ...Object.fromEntries(entries) })}\n`;
}

/** A last line without its end is left out. It is from a jailexec that was killed, which is the error to report. */
function onLines(stream: Readable, take: (line: string) => void): void {
  let unfinished = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) take(line);
  });
}

export class Connection {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #waiters = new Map<string, Waiter>();
  // Ids stay in the ledger, where those of different processes must differ.
  readonly #prefix = crypto.randomUUID().slice(0, 8);
  #count = 0;
  #diagnostics = "";
  #hasSessionEnded = false;
  /** Once this is set, nothing more is sent. */
  #failure: JailexecError | undefined;

  static async open(flags: Flags): Promise<Connection> {
    const binary = binaryOf(flags);
    const words = await argumentsOf(flags);
    try {
      // Detached, it gets no Ctrl-C that the program means to handle, and asks nothing on the program's terminal.
      // It still ends with this process, as it sees its stdin and stdout close.
      const child = spawn(binary, ["--jsonl", ...words], { detached: true });
      // Node throws some failures, and emits others. After EMFILE the child has no pipes.
      await once(child, "spawn");
      return new Connection(child);
    } catch (error) {
      throw startFailure(binary, error as Error);
    }
  }

  private constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child;
    child.on("error", (error) => (this.#failure ??= new JailexecError(error.message)));
    // A write fails only if jailexec has gone, and its end says why.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#diagnostics = (this.#diagnostics + text).slice(-DIAGNOSTICS_KEPT);
    });
    onLines(child.stdout, (line) => this.#take(line));
    this.#ended = new Promise((resolve) => child.on("close", (code, signal) => resolve(this.#end(code, signal))));
  }

  get isOpen(): boolean {
    return !this.#failure && !this.#hasSessionEnded;
  }

  send(fields: Fields, listening: Listening = {}): Exchange {
    const id = `${this.#prefix}-${++this.#count}`;
    const result = new Promise<Result>((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#child.stdin.write(lineOf(id, fields));
      this.#waiters.set(id, { ...listening, resolve, reject });
      this.#keepNodeAlive(true);
    });
    return { id, result };
  }

  /** Unlike a command, an operation that does not succeed is an error. */
  async operate(op: string, fields: Fields): Promise<AuditRecord> {
    const result = await this.send({ ...fields, op }).result;
    if (result.status !== "ok") throw errorOf(result);
    return result.record;
  }

  /** Kills what still runs, which gets its result, and waits until jailexec has gone. */
  close(): Promise<void> {
    if (!this.#failure) {
      this.#failure = new JailexecError("the session is closed");
      if (this.#waiters.size) this.#child.kill();
      this.#child.stdin.end();
    }
    this.#keepNodeAlive(true);
    return this.#ended;
  }

  /** A session that nobody waits for must not keep the program from ending. */
  #keepNodeAlive(isNeeded: boolean): void {
    const { stdin, stdout, stderr } = this.#child;
    for (const handle of [this.#child, stdin as Socket, stdout as Socket, stderr as Socket])
      handle[isNeeded ? "ref" : "unref"]();
  }

  #take(line: string): void {
    let record: AuditRecord;
    try {
      record = JSON.parse(line) as AuditRecord;
    } catch {
      this.#failure ??= new JailexecError(`jailexec printed a line that is no record: ${line.slice(0, 100)}`);
      this.#child.kill();
      return;
    }
    if (record.type === "session" && record.action === "ended") return this.#loseJobs(record);
    const waiter = this.#waiters.get(record.id);
    if (!waiter) return;
    if (record.type === "result") {
      waiter.isJob = true;
      waiter.onResult?.(record);
    }
    if (record.type === "check") waiter.check = record;
    else if (record.type === "output") waiter.onOutput?.(record);
    else if (record.type === "job" || (record.type === "result" && !(record.running && waiter.followsJob))) {
      this.#forget(record.id);
      waiter.resolve(resultOf(record, waiter.check));
    }
  }

  #forget(id: string): void {
    this.#waiters.delete(id);
    this.#keepNodeAlive(this.#waiters.size > 0 || this.#failure !== undefined);
  }

  /** A session that is killed reports no job's end. Its other requests still get their results. */
  #loseJobs(record: AuditRecord): void {
    this.#hasSessionEnded = true;
    for (const [id, waiter] of this.#waiters) {
      if (!waiter.isJob) continue;
      this.#forget(id);
      waiter.reject(new JailexecError(`the session '${record.name as string}' has ended, and the job with it`));
    }
  }

  #end(code: number | null, signal: string | null): void {
    const ending = signal ? `jailexec was ended by ${signal}` : `jailexec exited with ${code}`;
    this.#failure ??= new JailexecError(signal || !this.#diagnostics ? ending : this.#diagnostics);
    for (const waiter of this.#waiters.values()) waiter.reject(this.#failure);
    this.#waiters.clear();
  }
}
