export { JailexecSandboxClient } from "./client.js";
export type { JailexecSandboxSession, JailexecSessionState } from "./session.js";
