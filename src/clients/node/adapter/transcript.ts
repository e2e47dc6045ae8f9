// A command as a model sees it: text that is read in turns, and that ends with what jailexec has to say.
import type { Command, CommandOptions, Payload } from "../command.js";
import { JailexecError } from "../error.js";
import type { Result } from "../result.js";
import type { Session } from "../session.js";

export interface Reading {
  /** Both streams in their order, and at the end any refusal, limit, hint or warning. */
  output: string;
  stdout: string;
  stderr: string;
  /** Present if the middle of the output was left out. */
  uncutLength: number | undefined;
  /** Absent while the command runs. */
  exitCode: number | undefined;
}

const KEPT_CHARACTERS = 512 * 1024;
/** A longer delay would overflow, and fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Keeps the start and the end of a text that grows. */
class Excerpt {
  length = 0;
  #start = "";
  #end = "";

  add(text: string): void {
    const room = KEPT_CHARACTERS - this.#start.length;
    this.#start += text.slice(0, room);
    this.#end += text.slice(room);
    if (this.#end.length > 2 * KEPT_CHARACTERS) this.#end = this.#end.slice(-KEPT_CHARACTERS);
    this.length += text.length;
  }

  cut(limit: number): string {
    const kept = this.#start + this.#end;
    if (this.length <= limit) return kept;
    const half = Math.floor(limit / 2);
    // A cut may fall inside a surrogate pair, and a model's API refuses half of one.
    const start = kept.slice(0, half).replace(/[\ud800-\udbff]$/, "");
    const end = kept.slice(kept.length - half).replace(/^[\udc00-\udfff]/, "");
    return `${start}\n[${this.length - start.length - end.length} characters left out]\n${end}`;
  }
}

/** What the model needs in order to do better next time. */
export function explain(result: Result): string {
  const advise = (message: string, rule?: string, hint?: string): string =>
    message + (rule ? ` [${rule}]` : "") + (hint ? `; hint: ${hint}` : "");
  const { status, reason, hint } = result;
  const refusals = result.findings.filter((each) => status === "denied" && each.action !== "note" && !each.approved);
  const stopped = result.violations.filter((each) => !each.harmless && !each.allowed);
  const lines = [
    ...(reason ? [`${status}: ${advise(reason.message, reason.rule, hint)}`] : hint ? [`hint: ${hint}`] : []),
    ...refusals.map((each) => `${status}: ${advise(each.message, each.rule, each.hint)}`),
    ...stopped.map((each) => `stopped ${each.target}: ${advise(each.message, each.rule, each.hint)}`),
    ...result.warnings.map((warning) => `warning: ${warning}`),
  ];
  return [...new Set(lines)].map((line) => `jailexec: ${line}\n`).join("");
}

function emptyStreams(): Record<"output" | "stdout" | "stderr", Excerpt> {
  return { output: new Excerpt(), stdout: new Excerpt(), stderr: new Excerpt() };
}

export class Transcript {
  readonly command: Command;
  readonly #hasTerminal: boolean;
  readonly #result: Promise<Result>;
  #unread = emptyStreams();

  constructor(session: Session, payload: Payload, options: CommandOptions) {
    this.#hasTerminal = options.tty === true;
    this.command = session.start(payload, { ...options, onOutput: ({ stream, text }) => this.#add(stream, text) });
    this.#result = this.command.wait().catch((error: unknown) => {
      // Bad input is the model's to mend, while a dead jailexec is the program's.
      if (error instanceof JailexecError && error.result) return error.result;
      throw error;
    });
    this.#result.catch(() => {});
  }

  /** Does not wait, as the command may never read. Ctrl-C and Ctrl-D work without a terminal too. */
  type(keys: string): void {
    // oxlint-disable-next-line no-control-regex
    for (const part of this.#hasTerminal ? [keys] : keys.split(/([\u0003\u0004])/)) {
      const key = this.#hasTerminal ? undefined : part;
      const sent =
        key === "\u0003" ? this.command.kill("INT") : key === "\u0004" ? this.command.end() : this.command.write(part);
      sent.catch((error: Error) => this.#add("stderr", `jailexec: the input was not delivered: ${error.message}\n`));
    }
  }

  /** What is new once the command has ended, or else after that time. The limit never cuts an explanation. */
  async read(milliseconds: number = Infinity, characters: number = Infinity): Promise<Reading> {
    let timer: NodeJS.Timeout | undefined;
    const delay = Math.min(milliseconds, LONGEST_TIMER_MS);
    const patience = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, delay, undefined)));
    const result = await Promise.race([this.#result, patience]).finally(() => clearTimeout(timer));
    const { output, stdout, stderr } = this.#unread;
    this.#unread = emptyStreams();
    const limit = Math.min(characters, KEPT_CHARACTERS);
    const explanation = result ? explain(result) : "";
    const explained = (text: string): string => text + (explanation && /[^\n]$/.test(text) ? "\n" : "") + explanation;
    return {
      output: explained(output.cut(limit)),
      stdout: stdout.cut(KEPT_CHARACTERS),
      stderr: explained(stderr.cut(KEPT_CHARACTERS)),
      uncutLength: output.length > limit ? output.length : undefined,
      exitCode: result?.exitCode,
    };
  }

  #add(stream: "stdout" | "stderr", text: string): void {
    this.#unread.output.add(text);
    this.#unread[stream].add(text);
  }
}

/** The commands that a model can come back to, by number. */
export class Transcripts {
  readonly #open = new Map<number, Transcript>();
  #count = 0;

  add(transcript: Transcript): number {
    this.#open.set(++this.#count, transcript);
    return this.#count;
  }

  get(id: number): Transcript {
    const transcript = this.#open.get(id);
    if (!transcript) throw new JailexecError(`no command runs under the id ${id}`);
    return transcript;
  }

  /** A command is forgotten once its end has been read. */
  async read(id: number, milliseconds: number, characters?: number): Promise<Reading> {
    const reading = await this.get(id).read(milliseconds, characters);
    if (reading.exitCode !== undefined) this.#open.delete(id);
    return reading;
  }
}
