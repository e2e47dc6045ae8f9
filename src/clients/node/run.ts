import { Command, type Payload, type RequestOptions } from "./command.js";
import { Connection } from "./connection.js";
import type { Flags } from "./flags.js";
import type { Result } from "./result.js";

export type RunOptions = Flags & RequestOptions;

/** Checks the payload, and runs it in a jail of its own. A refusal or a failure of the payload is a result. */
export async function run(payload: Payload, options: RunOptions = {}): Promise<Result> {
  // The timeout stays a flag, as a request could only lower the profile's.
  const { language, cwd, env, stdin, tty, meta, onOutput, signal, ...flags } = options;
  const request = { language, cwd, env, stdin, tty, meta, onOutput, signal, stdinOpen: false };
  const connection = await Connection.open(flags);
  try {
    return await new Command(connection, payload, request).wait();
  } finally {
    await connection.close();
  }
}
