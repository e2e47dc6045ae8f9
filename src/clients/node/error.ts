import type { Result } from "./result.js";

/** jailexec could not do what was asked. The message is its own sentence. */
export class JailexecError extends Error {
  override name = "JailexecError";
  /** Why an operation failed, such as "ENOENT". A refusal by the rules is "EACCES". */
  readonly code: string | undefined;
  /** Absent if jailexec gave no answer. */
  readonly result: Result | undefined;

  constructor(message: string, result?: Result) {
    super(sentenceOf(message));
    this.code = result?.record.errno as string | undefined;
    this.result = result;
  }
}

function sentenceOf(diagnostic: string): string {
  return diagnostic.replace(/^jailexec: /gm, "").trim();
}

export function errorOf(result: Result): JailexecError {
  const message = sentenceOf(result.reason?.message ?? result.stderr) || `the operation ended as ${result.status}`;
  return new JailexecError(result.hint ? `${message}; hint: ${result.hint}` : message, result);
}
