// Runs commands side by side and reports on them. It knows nothing about tests.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const PROGRESS_INTERVAL_MS = 30_000;

/**
 * @typedef {object} Stage
 * @property {string} name
 * @property {string[]} command
 * @property {string} cwd
 * @property {string[]} [needs] Stages that must succeed first. Each must come earlier in the list.
 */

/**
 * Starts the stages in order, each as soon as its needs are met and fewer than `limit` are running. No stage overtakes
 * one that is waiting. Every stage runs even if another fails, unless it needs the one that failed. Each stage's output
 * is printed in one piece when it ends; with `live` it is passed straight through. Resolves to whether all succeeded.
 *
 * @param {Stage[]} stages
 * @param {{ limit: number, live: boolean, signal: AbortSignal }} options
 */
export async function runStages(stages, { limit, live, signal }) {
  const startedAt = Date.now();
  const waiting = new Set(stages);
  const running = new Map();
  const results = new Map();
  const progress = setInterval(() => {
    if (!live)
      console.log(`After ${secondsSince(startedAt)} s, still running: ${[...running.keys()].join(', ')}`);
  }, PROGRESS_INTERVAL_MS);

  do {
    for (const stage of waiting) {
      const { name, needs = [] } = stage;
      if (signal.aborted || running.size >= limit || needs.some((need) => running.has(need))) break;
      if (!needs.every((need) => results.get(need)?.passed)) continue;
      waiting.delete(stage);
      running.set(name, runStage(stage, live, signal));
    }
    if (running.size === 0) break;
    const result = await Promise.race(running.values());
    running.delete(result.name);
    results.set(result.name, result);
  } while (waiting.size + running.size > 0);
  clearInterval(progress);

  console.log(`\n${summaryOf(stages, results)}\nIn all: ${secondsSince(startedAt)} s`);
  return stages.every(({ name }) => results.get(name)?.passed);
}

async function runStage({ name, command: [program, ...args], cwd }, live, signal) {
  const startedAt = Date.now();
  console.log(`Started: ${name}`);
  const output = live ? 'inherit' : 'pipe';
  // Linux shares CPU time equally among sessions, and every daemon of a test cluster has its own. If all stages were in
  // one session, a test file that serves requests itself could wait minutes for its turn. `detached` starts a new one.
  const child = spawn(program, args, { cwd, detached: true, stdio: ['ignore', output, output] });
  const chunks = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => chunks.push(chunk));
  // Ctrl-C does not reach another session, so the signal is passed on to the stage's process group, workers included.
  const stop = () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
  };
  signal.addEventListener('abort', stop);
  const [code] = await once(child, 'close').catch((error) => (chunks.push(Buffer.from(`${error}\n`)), []));
  signal.removeEventListener('abort', stop);

  const result = { name, passed: code === 0, seconds: secondsSince(startedAt) };
  if (chunks.length > 0) process.stdout.write(`\n===== ${name} =====\n${Buffer.concat(chunks)}\n`);
  console.log(`${result.passed ? 'Done' : 'FAILED'}: ${name}, in ${result.seconds} s`);
  return result;
}

function summaryOf(stages, results) {
  const width = Math.max(...stages.map(({ name }) => name.length));
  const outcomeOf = (result) =>
    result ? `${result.passed ? 'ok' : 'FAILED'}, ${result.seconds} s` : 'NOT RUN';
  return stages.map(({ name }) => `${name.padEnd(width)}  ${outcomeOf(results.get(name))}`).join('\n');
}

const secondsSince = (time) => Math.round((Date.now() - time) / 1000);
