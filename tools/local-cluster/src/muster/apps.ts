import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Command } from '../process/spawn-child.ts';
import { SetupError } from '../setup-error.ts';

/** The command that runs one of this checkout's built apps. */
export function appCommand(app: string): Command {
  const bundle = fileURLToPath(new URL(`../../../../apps/${app}/dist/main.js`, import.meta.url));
  if (!existsSync(bundle)) throw new SetupError(`${app} is not built. Run: npm run build`);
  return [process.execPath, bundle];
}
