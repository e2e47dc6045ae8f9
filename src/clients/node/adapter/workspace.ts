// The file operations that frameworks need. Each runs in the jail, and none depends on the shell's current folder.
import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { CommandOptions, Output } from "../command.js";
import { JailexecError } from "../error.js";
import type { Result } from "../result.js";
import type { Entry, Session } from "../session.js";
import { explain } from "./transcript.js";

/** What frameworks call the workspace. Without namespaces the jail has no such path, so it is translated here. */
export const WORKSPACE = "/workspace";

/** The rest of an absolute path after that folder, if it lies there. */
export function below(folder: string, path: string): string | undefined {
  const rest = posix.relative(folder, path);
  return rest === ".." || rest.startsWith("../") ? undefined : rest;
}

export function failureOf(result: Result): JailexecError {
  return new JailexecError(result.stderr + explain(result) || `it exited with ${result.exitCode}`, result);
}

/** Collects all of stdout, of which a result keeps only the start and the end. */
export class Collector {
  readonly #pieces: Buffer[] = [];

  readonly onOutput = ({ stream, bytes }: Output): void => {
    if (stream === "stdout") this.#pieces.push(bytes);
  };

  get bytes(): Buffer {
    return Buffer.concat(this.#pieces);
  }
}

export class Workspace {
  readonly session: Session;
  /** The workspace's own path. */
  readonly root: string;
  /** The jail's folder for temporary files. */
  readonly temporary: string;
  #lastEdit: Promise<unknown> = Promise.resolve();

  static async of(session: Session): Promise<Workspace> {
    const result = await session.run(["printenv", "TMPDIR"]);
    if (result.reason) throw failureOf(result);
    const { path = WORKSPACE } = result.record.workspace as { path?: string };
    return new Workspace(session, path, result.stdout.slice(0, -1) || "/tmp");
  }

  private constructor(session: Session, root: string, temporary: string) {
    this.session = session;
    this.root = root;
    this.temporary = temporary;
  }

  absolute(path: string): string {
    const whole = posix.resolve(this.root, path);
    return posix.resolve(this.root, below(this.root, whole) ?? below(WORKSPACE, whole) ?? whole);
  }

  /** The path as an argument of `run`. It is relative where it can be, which holds in every isolation mode. */
  operand(path: string): string {
    const whole = this.absolute(path);
    const rest = below(this.root, whole);
    return rest === undefined ? whole : `./${rest}`;
  }

  /** Runs a program in the workspace. An exit code that is not expected is an error. */
  async run(argv: string[], options: CommandOptions = {}, expected: number[] = [0]): Promise<Result> {
    const result = await this.session.run(argv, { ...options, cwd: this.root });
    if (result.reason || !expected.includes(result.exitCode)) throw failureOf(result);
    return result;
  }

  read(path: string): Promise<Buffer> {
    return this.session.readFile(this.operand(path), { cwd: this.root });
  }

  write(path: string, data: string | Uint8Array): Promise<void> {
    return this.session.writeFile(this.operand(path), data, { cwd: this.root });
  }

  list(path: string): Promise<Entry[]> {
    return this.session.listFiles(this.operand(path), { cwd: this.root });
  }

  /** `kind` is an option of test(1). */
  async is(kind: "-e" | "-d" | "-L", path: string): Promise<boolean> {
    return (await this.run(["test", kind, this.operand(path)], {}, [0, 1])).exitCode === 0;
  }

  /** Edits take turns, as a model may ask for several of one file at once. */
  edit(path: string, change: (text: string) => string): Promise<void> {
    const done = this.#lastEdit.then(async () => this.write(path, change(await this.#readExactText(path))));
    this.#lastEdit = done.catch(() => {});
    return done;
  }

  async #readExactText(path: string): Promise<string> {
    const bytes = await this.read(path);
    if (!isUtf8(bytes)) throw new JailexecError(`${path} is not UTF-8 text; change it with a command`);
    // jailexec blanks secrets in what is read, and writing that back would destroy them.
    if (bytes.includes("[secret]")) {
      const { exitCode } = await this.run(["cmp", "-s", "-", this.operand(path)], { stdin: bytes }, [0, 1]);
      if (exitCode) throw new JailexecError(`${path} holds a secret that an edit would lose; change it with a command`);
    }
    return bytes.toString();
  }
}
