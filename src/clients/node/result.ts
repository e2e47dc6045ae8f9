/** One line of jailexec's output, as it came. jailexec-records(5) has the keys; later releases may add more. */
export interface AuditRecord {
  type: string;
  id: string;
  [key: string]: unknown;
}

export type Status = "ok" | "failed" | "denied" | "timeout" | "killed" | (string & {});

export interface Reason {
  kind: string;
  message: string;
  rule?: string;
  hint?: string;
  retry_after_s?: number;
}

export interface Finding {
  rule: string;
  action: "note" | "ask" | "deny";
  line: number;
  column: number;
  text: string;
  message: string;
  hint?: string;
  approved?: boolean;
}

export interface FileChange {
  path: string;
  path_base64?: string;
  change: "created" | "modified" | "deleted";
  folder?: boolean;
}

export interface Violation {
  kind: string;
  target: string;
  message: string;
  count: number;
  rule?: string;
  hint?: string;
  allowed?: boolean;
  harmless?: boolean;
}

export interface Image {
  mimeType: string;
  data: Buffer;
}

export interface Result {
  status: Status;
  exitCode: number;
  /** Bytes that are not UTF-8 are U+FFFD here, and exact in `stdoutBytes`. */
  stdout: string;
  stderr: string;
  readonly stdoutBytes: Buffer;
  readonly stderrBytes: Buffer;
  /** The middle of the output was left out, as it passed `maxOutput`. */
  truncated: boolean;
  /** The last expression of a Python or Node cell, as its interpreter shows it. */
  value: string | undefined;
  images: Image[];
  files: FileChange[];
  /** Present whenever jailexec decided the outcome. */
  reason: Reason | undefined;
  /** What to do about a refusal, or about a failure that the jail seems to have caused. */
  hint: string | undefined;
  findings: Finding[];
  violations: Violation[];
  warnings: string[];
  /** The id of the session's job, if the command or something that it started goes on. */
  job: string | undefined;
  durationMs: number;
  record: AuditRecord;
  check: AuditRecord | undefined;
}

/** The exact bytes of a record's text, which has a second key if they are not UTF-8. */
export function bytesOf(record: AuditRecord, key: string): Buffer {
  const exact = record[`${key}_base64`];
  return typeof exact === "string" ? Buffer.from(exact, "base64") : Buffer.from((record[key] ?? "") as string);
}

export function resultOf(record: AuditRecord, check?: AuditRecord): Result {
  const reason = record.reason as Reason | undefined;
  const images = (record.images ?? []) as { mime_type: string; data_base64: string }[];
  return {
    status: record.status as Status,
    exitCode: record.exit_code as number,
    stdout: record.stdout as string,
    stderr: record.stderr as string,
    get stdoutBytes() {
      return bytesOf(record, "stdout");
    },
    get stderrBytes() {
      return bytesOf(record, "stderr");
    },
    truncated: record.truncated === true,
    value: record.value as string | undefined,
    images: images.map((image) => ({ mimeType: image.mime_type, data: Buffer.from(image.data_base64, "base64") })),
    files: (record.files ?? []) as FileChange[],
    reason,
    hint: (record.hint as string | undefined) ?? reason?.hint,
    findings: (check?.findings ?? []) as Finding[],
    violations: (record.violations ?? []) as Violation[],
    warnings: [check, record].flatMap((each) => (each?.warnings ?? []) as string[]),
    job: record.job as string | undefined,
    durationMs: record.duration_ms as number,
    record,
    check,
  };
}
