// `check.js lint` or `check.js typecheck`, for the whole workspace. One process for each tool costs a fraction of one
// for each project, which would load the tool and read the project's siblings again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { projects, ROOT } from './projects.js';

const CHECKS = {
  lint: {
    usual: 'eslint .',
    // Without a stored project graph, ESLint skips the module boundaries.
    commands: ['nx show projects > /dev/null && eslint .', 'prettier --check --log-level warn .'],
  },
  typecheck: {
    usual: 'tsc --noEmit',
    commands: ['node tools/workspace/tsc-check.js', 'node tools/workspace/deno-check.js'],
  },
};

const target = process.argv[2];
const { usual, commands } = CHECKS[target];
const special = projects
  .filter(({ manifest }) => (manifest.scripts?.[target] ?? usual) !== usual)
  .map(({ folder }) => `npm run -s ${target} -w ${folder}`);

const endings = await Promise.all(
  [...commands, ...special].map((command) =>
    once(spawn(command, { cwd: ROOT, shell: true, stdio: 'inherit' }), 'exit'),
  ),
);
process.exitCode = endings.every(([code]) => code === 0) ? 0 : 1;
