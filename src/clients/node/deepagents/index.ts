export { JailexecSandbox } from "./sandbox.js";
