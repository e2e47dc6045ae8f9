// This file is CommonJS in both builds, as the two kinds of module have no common way to name their own folder.
import { join } from "node:path";

export const BUNDLED_BINARY: string = join(__dirname, "../bin/jailexec");
