/// <reference lib="esnext.disposable" preserve="true" />
import { Command, type CommandOptions, type Payload } from "./command.js";
import { Connection } from "./connection.js";
import { JailexecError } from "./error.js";
import { managerOf, type Flags, type Manager } from "./flags.js";
import { bytesOf, type AuditRecord, type Result } from "./result.js";

export interface FileOptions {
  /** Where a relative path counts from. The default is the shell's current folder. */
  cwd?: string;
  timeout?: number | string;
}

export interface Entry {
  name: string;
  type: "file" | "folder" | "link" | "other";
  size: number;
}

export interface JobState extends AuditRecord {
  job: string;
  command: string;
  /** "running", or how it ended. */
  status: string;
}

const COMMANDS_AT_ONCE = 64;

function recordsIn(output: Buffer): AuditRecord[] {
  return (output.toString().match(/.+/g) ?? []).map((line) => JSON.parse(line) as AuditRecord);
}

/** One jail for many commands; see jailexec-sessions(7). It ends when it is closed, or with this process. */
export class Session {
  /** Its name for "jailexec session". */
  readonly name: string;
  readonly #connection: Connection;
  readonly #manage: Manager;
  readonly #isNamed: boolean;
  #closing: Promise<void> | undefined;

  /** With the option `session`, it joins a session of that name if one lives, and does not end that one. */
  static async open(flags: Flags = {}): Promise<Session> {
    const name = flags.session ?? `node-${crypto.randomUUID().slice(-12)}`;
    const manage = managerOf(flags);
    const connection = await Connection.open({ ...flags, jobs: flags.jobs ?? COMMANDS_AT_ONCE, session: name });
    // jailexec reads no line before the session is up, so any answer will do. This one runs and stores nothing.
    await connection.send({ op: "signal", target: "no such request", signal: "CONT" }).result;
    return new Session(name, connection, manage, Boolean(flags.session || flags.sandbox));
  }

  private constructor(name: string, connection: Connection, manage: Manager, isNamed: boolean) {
    this.name = name;
    this.#connection = connection;
    this.#manage = manage;
    this.#isNamed = isNamed;
  }

  /** False once it is closed or has ended, or its jailexec has gone. */
  get isOpen(): boolean {
    return this.#connection.isOpen;
  }

  /** Runs a command to its end. With `background`, the result comes at once and has `job`. */
  async run(payload: Payload, options: CommandOptions = {}): Promise<Result> {
    if (options.background && options.onOutput)
      throw new JailexecError("run does not follow a background command; use start to get its output");
    return this.#send(payload, { ...options, stdinOpen: options.stdinOpen ?? false }, false).wait();
  }

  /** Starts a command without waiting. Its input stays open, unless it has `stdin` or is in the `background`. */
  start(payload: Payload, options: CommandOptions = {}): Command {
    const stdinOpen = options.stdinOpen ?? (options.stdin === undefined && !options.background);
    return this.#send(payload, { ...options, stdinOpen }, true);
  }

  async readFile(path: string, options: FileOptions = {}): Promise<Buffer> {
    return bytesOf(await this.#connection.operate("read_file", { ...options, path }), "data");
  }

  /** Makes the folders that are missing. */
  async writeFile(path: string, data: string | Uint8Array, options: FileOptions = {}): Promise<void> {
    await this.#connection.operate("write_file", { ...options, path, data });
  }

  async listFiles(path = ".", options: FileOptions = {}): Promise<Entry[]> {
    return (await this.#connection.operate("list_files", { ...options, path })).entries as Entry[];
  }

  /** Gives the port of 127.0.0.1 that leads to this port of the jail. A new one needs the option `publish: "any"`. */
  async publish(port: number, hostPort?: number): Promise<number> {
    return (await this.#connection.operate("publish", { port, hostPort })).host_port as number;
  }

  /** The jobs that run, and the last that have ended. */
  async jobs(): Promise<JobState[]> {
    return recordsIn(await this.#invoke("session", "jobs", this.name)) as JobState[];
  }

  /** The end of a job's output. */
  async logs(job: string): Promise<Buffer> {
    return this.#invoke("session", "logs", this.name, job);
  }

  async kill(job: string): Promise<void> {
    await this.#invoke("session", "kill", this.name, job);
  }

  /** Ends the session with all that runs in it. Copy-on-write changes stay only under a name that the caller gave. */
  close(): Promise<void> {
    return (this.#closing ??= this.#connection.close().then(() => this.#dropUnnamedSandbox()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #send(payload: Payload, options: CommandOptions, followsJob: boolean): Command {
    return new Command(this.#connection, payload, options, { followsJob, stop: (job) => this.#stopJob(job) });
  }

  /** "session kill" also fails for a job that ended long ago, or with its session. */
  async #stopJob(job: string): Promise<void> {
    try {
      await this.kill(job);
    } catch (error) {
      const isAlive = recordsIn(await this.#invoke("session", "list")).some(({ name }) => name === this.name);
      if (isAlive && (await this.jobs()).some((each) => each.job === job && each.status === "running")) throw error;
    }
  }

  async #dropUnnamedSandbox(): Promise<void> {
    if (this.#isNamed) return;
    const sandbox = recordsIn(await this.#invoke("sandbox", "list")).find(({ name }) => name === this.name);
    // One that was applied stays, so that this can be undone.
    if (!sandbox || sandbox.applies) return;
    // If jailexec was killed, its session may still be ending. This waits for that, and fails if it has gone meanwhile.
    if (sandbox.session || sandbox.busy) await this.#invoke("session", "stop", this.name).catch(() => {});
    await this.#invoke("sandbox", "drop", this.name);
  }

  async #invoke(...words: string[]): Promise<Buffer> {
    const dashed = words.find((word) => word.startsWith("-"));
    if (dashed) throw new JailexecError(`${JSON.stringify(dashed)} is not the name of a job or a session`);
    return this.#manage(words);
  }
}
