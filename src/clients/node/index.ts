export type { Command, CommandOptions, Output, Payload, RequestOptions } from "./command.js";
export { JailexecError } from "./error.js";
export type { Flags } from "./flags.js";
export type { AuditRecord, FileChange, Finding, Image, Reason, Result, Status, Violation } from "./result.js";
export { run, type RunOptions } from "./run.js";
export { Session, type Entry, type FileOptions, type JobState } from "./session.js";
