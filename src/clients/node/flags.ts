// Turns options into jailexec's flags by their spelling alone, so that a new flag needs no change here.
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { BUNDLED_BINARY } from "./binary.cjs";
import { JailexecError } from "./error.js";

/**
 * Any flag of jailexec(1) in camel case: `allowHost: ["a", "b"]` is `--allow-host a --allow-host b`, `root: true` is
 * `--root`, and `env: { A: "b" }` is `--env A=b`. The most used ones are named here for the editor's sake.
 */
export interface Flags {
  /** The program to run, in place of the one in this package. */
  binary?: string;
  profile?: string;
  workspace?: string;
  workspaceMode?: "rw" | "cow" | "ro" | "none";
  /** Seconds, or a time such as "5m". */
  timeout?: number | string;
  allowHost?: string | readonly string[];
  image?: string;
  root?: boolean;
  session?: string;
  sandbox?: string;
  state?: string;
  [flag: string]: unknown;
}

/** With these, a request would get no result on jailexec's stdout. */
const WITHOUT_RESULTS = new Set(["--audit-fd", "--dry-run", "--help", "--version"]);

export function binaryOf(flags: Flags): string {
  return flags.binary ?? BUNDLED_BINARY;
}

export function spell(name: string, separator: string): string {
  return name.replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase());
}

export function startFailure(binary: string, error: Error): JailexecError {
  return new JailexecError(`cannot start ${binary}: ${error.message}`);
}

/** Runs one of jailexec's other commands, and gives its stdout. */
function invoke(binary: string, words: string[], env = process.env): Promise<Buffer> {
  return new Promise((fulfil, reject) => {
    execFile(binary, words, { encoding: "buffer", maxBuffer: Infinity, env }, (error, stdout, stderr) => {
      if (!error) fulfil(stdout);
      else reject(stderr.length ? new JailexecError(stderr.toString()) : startFailure(binary, error));
    });
  });
}

export type Manager = (words: string[]) => Promise<Buffer>;

/** Runs commands such as "session jobs" on the state folder of now, even after a change of folder or environment. */
export function managerOf(flags: Flags): Manager {
  const env = { ...process.env };
  const named = binaryOf(flags);
  const binary = named.includes("/") ? resolve(named) : named;
  const states = valuesOf("state", flags.state ?? env.JAILEXEC_STATE ?? "");
  const stateFlags = states.filter(Boolean).map((state) => `--state=${resolve(state)}`);
  return (words) => invoke(binary, [...words, ...stateFlags], env);
}

function valuesOf(name: string, value: unknown): string[] {
  const text = (item: unknown): string => {
    if (typeof item === "string" || typeof item === "number") return String(item);
    throw new JailexecError(`${name}: expected a string or a number, or a list or a plain object of those`);
  };
  if (Array.isArray(value)) return value.map(text);
  if (typeof value !== "object" || Object.prototype.toString.call(value) !== "[object Object]") return [text(value)];
  return Object.entries(value ?? {}).map(([key, item]) => `${key}=${text(item)}`);
}

export async function argumentsOf(flags: Flags): Promise<string[]> {
  const words: string[] = [];
  for (const [name, value] of Object.entries(flags)) {
    if (name === "binary" || value === undefined || value === null) continue;
    const flag = `--${spell(name, "-")}`;
    if (!/^--[a-z][a-z0-9-]*$/.test(flag) || WITHOUT_RESULTS.has(flag))
      throw new JailexecError(`${JSON.stringify(name)} is not an option of this client`);
    // Only jailexec knows its switches. Unasked, `network: false` would be dropped, and `true` would eat the next word.
    if (typeof value === "boolean") await invoke(binaryOf(flags), ["--version", flag]);
    if (value === true) words.push(flag);
    else if (value !== false) words.push(...valuesOf(name, value).map((item) => `${flag}=${item}`));
  }
  return words;
}
