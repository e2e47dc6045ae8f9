import { setTimeout as pause } from "node:timers/promises";
import type { Connection } from "./connection.js";
import { errorOf, type JailexecError } from "./error.js";
import { bytesOf, type AuditRecord, type Result } from "./result.js";

/** Code in bash, Python or Node, or a program with its arguments. */
export type Payload = string | readonly string[];

export interface Output {
  stream: "stdout" | "stderr";
  text: string;
  bytes: Buffer;
}

export interface RequestOptions {
  /** Otherwise it is detected. */
  language?: "bash" | "python" | "node";
  /** Seconds, or a time such as "5m". In a session it can only be lower than the session's. */
  timeout?: number | string;
  cwd?: string;
  env?: Readonly<Record<string, string>>;
  stdin?: string | Uint8Array;
  /** Give the command a terminal. All its output is then stdout. */
  tty?: boolean;
  /** Echoed in the records. */
  meta?: unknown;
  /** Called with each piece of output as it comes. */
  onOutput?: (output: Output) => void;
  /** Kills the command, and then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Any other key of a request in jailexec(1) works too, in camel case. */
export interface CommandOptions extends RequestOptions {
  background?: boolean;
  stdinOpen?: boolean;
  [key: string]: unknown;
}

/** jailexec takes this much whole or not at all, so a piece can be sent again. */
const INPUT_PIECE_BYTES = 64 * 1024;

function outputOf(record: AuditRecord): Output {
  return { stream: record.stream as Output["stream"], text: record.data as string, bytes: bytesOf(record, "data") };
}

/** How a session's commands deal with the jobs that they become. */
export interface JobControl {
  followsJob: boolean;
  /** It is no error if the job has ended. */
  stop(job: string): Promise<void>;
}

/** A command that has been sent, and may still run. */
export class Command {
  readonly #connection: Connection;
  readonly #id: string;
  readonly #result: Promise<Result>;
  readonly #jobs: JobControl | undefined;
  readonly #job: Promise<unknown>;
  #lastInput: Promise<unknown> = Promise.resolve();
  #hasResult = false;

  constructor(connection: Connection, payload: Payload, options: CommandOptions, jobs?: JobControl) {
    const { onOutput, signal, ...fields } = options;
    signal?.throwIfAborted();
    const stream = fields.stream ?? (onOutput && true);
    let onResult: ((record: AuditRecord) => void) | undefined;
    const answer = new Promise<AuditRecord>((resolve) => (onResult = resolve));
    const { id, result } = connection.send(
      { ...fields, stream, [Array.isArray(payload) ? "argv" : "code"]: payload },
      {
        followsJob: jobs?.followsJob,
        onResult,
        // A callback that throws must not break off the reading of records.
        onOutput: onOutput && ((record) => queueMicrotask(() => onOutput(outputOf(record)))),
      },
    );
    this.#connection = connection;
    this.#id = id;
    this.#jobs = jobs;
    this.#job = Promise.race([answer, result]).then(({ job }) => job, () => undefined);
    this.#result = this.#conclude(result, signal);
    // Nobody need wait for a command.
    this.#result.catch(() => {});
  }

  async #conclude(answer: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
    let stopping: Promise<void> | undefined;
    const stop = (): void => void (stopping = this.stop().catch(() => {}));
    signal?.addEventListener("abort", stop);
    const result = await answer.finally(() => signal?.removeEventListener("abort", stop));
    this.#hasResult = true;
    await stopping;
    signal?.throwIfAborted();
    if (result.status === "error") throw errorOf(result);
    return result;
  }

  /** The result, once the command has ended. */
  wait(): Promise<Result> {
    return this.#result;
  }

  /** Adds to the command's input. Calls take effect in their order. */
  write(data: string | Uint8Array): Promise<void> {
    const bytes = Buffer.from(data);
    return this.#inTurn(async () => {
      for (let start = 0; start < bytes.length; start += INPUT_PIECE_BYTES)
        await this.#writePiece(bytes.subarray(start, start + INPUT_PIECE_BYTES));
    });
  }

  /** Ends the command's input. It is no error if that, or the command, has ended. */
  end(): Promise<void> {
    return this.#inTurn(() => this.#steerUnlessEnded("input", { eof: true }));
  }

  /** Sends a signal to the command's process group. It is no error if the command has ended. */
  kill(signal: string | number = "TERM"): Promise<void> {
    return this.#steerUnlessEnded("signal", { signal });
  }

  /** Kills the command and all that it started, also outside its process group. */
  async stop(): Promise<void> {
    // This fails only if jailexec has gone. A job of a session that we joined may still run then.
    await this.kill("KILL").catch(() => {});
    const job = await this.#job;
    if (typeof job === "string") await this.#jobs?.stop(job);
  }

  resize(size: { rows: number; columns: number }): Promise<void> {
    return this.#steer("resize", size);
  }

  /** While the command has too much input unread, this waits for it to read. */
  #writePiece(data: Buffer): Promise<void> {
    return this.#steer("input", { data }).catch((error: JailexecError) => {
      if (error.code !== "ENOBUFS") throw error;
      return pause(50).then(() => this.#writePiece(data));
    });
  }

  #inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.#lastInput.then(step);
    this.#lastInput = done.catch(() => {});
    return done;
  }

  async #steerUnlessEnded(op: string, fields: object): Promise<void> {
    try {
      await this.#steer(op, fields);
    } catch (error) {
      const { code, result } = error as JailexecError;
      // With no result, jailexec has gone and cannot say whether the command has ended.
      const hasEnded = result ? code === "ESRCH" || code === "EPIPE" : this.#hasResult;
      if (!hasEnded) throw error;
    }
  }

  async #steer(op: string, fields: object): Promise<void> {
    await this.#connection.operate(op, { ...fields, target: this.#id });
  }
}
