import {
  normalizeSandboxClientCreateArgs,
  SandboxLifecycleError,
  type Manifest,
  type SandboxClient,
  type SandboxClientCreateArgs,
} from "@openai/agents/sandbox";
import { Workspace } from "../adapter/workspace.js";
import type { Flags } from "../flags.js";
import { Session } from "../session.js";
import { refuse, refuseUnsupported, withGrants } from "./manifest.js";
import { JailexecSandboxSession, type JailexecSessionState } from "./session.js";

/** Gives each SandboxAgent a session of jailexec. A run's `sandbox.options` are laid over these flags. */
export class JailexecSandboxClient implements SandboxClient<Flags, JailexecSessionState> {
  readonly backendId: string = "jailexec";
  readonly #flags: Flags;
  readonly #live = new Map<unknown, JailexecSandboxSession>();

  constructor(flags: Flags = {}) {
    this.#flags = flags;
  }

  async create(args?: SandboxClientCreateArgs<Flags> | Manifest, options?: Flags): Promise<JailexecSandboxSession> {
    const given = normalizeSandboxClientCreateArgs(args, options);
    // Entries are made one at a time, which is within any concurrencyLimits.
    const { snapshot = given.snapshot, archiveLimits = given.archiveLimits, concurrencyLimits: _, ...flags }: Flags = {
      ...this.#flags,
      ...given.options,
    };
    if (snapshot && (snapshot as { type?: string }).type !== "noop")
      refuse("snapshots", "keep the workspace with the options workspace and sandbox");
    if (archiveLimits) refuse("archiveLimits", "it takes no archives, so leave them out");
    refuseUnsupported(given.manifest);
    // The SDK expects a workspace that holds only the manifest's entries.
    if (!flags.workspace) flags.workspaceMode ??= "none";

    const session = await Session.open(withGrants(flags, given.manifest));
    try {
      const forget = (): boolean => this.#live.delete(session.name);
      const sandbox = new JailexecSandboxSession(await Workspace.of(session), given.manifest, flags, forget);
      await sandbox.applyManifest(given.manifest);
      this.#live.set(session.name, sandbox);
      return sandbox;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  async delete(state: JailexecSessionState): Promise<void> {
    await this.#live.get(state.name)?.close();
  }

  /** Nothing is left of a session that has ended. One whose run waits for an approval lives on. */
  canPersistOwnedSessionState(): boolean {
    return false;
  }

  async serializeSessionState(state: JailexecSessionState): Promise<Record<string, unknown>> {
    return { name: state.name };
  }

  async deserializeSessionState(state: Record<string, unknown>): Promise<JailexecSessionState> {
    return this.#find(state.name).state;
  }

  async resume(state: JailexecSessionState): Promise<JailexecSandboxSession> {
    return this.#find(state.name);
  }

  #find(name: unknown): JailexecSandboxSession {
    const sandbox = this.#live.get(name);
    if (sandbox) return sandbox;
    throw new SandboxLifecycleError(
      `The jailexec session ${String(name)} has ended, or is another client's. ` +
        "A session can be resumed only while it is open, by the client that made it.",
    );
  }
}
