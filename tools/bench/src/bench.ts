import { writeFile } from 'node:fs/promises';
import { run } from '@muster/local-cluster';
import type { Options } from './options.ts';
import { PARTS } from './parts.ts';
import { ROOT } from './programs.ts';
import { chart } from './report/chart.ts';
import { describeMachine } from './report/machine.ts';
import { render, type Report } from './report/report.ts';
import type { Results } from './report/results.ts';
import { versions } from './report/versions.ts';

/** Runs the chosen parts. Progress goes to stderr and the report to stdout. */
export async function bench(options: Options, signal: AbortSignal): Promise<Report> {
  const { only, rounds, json } = options;
  const machine = describeMachine();
  await buildApps(signal);

  const scenarios: Results[] = [];
  const report = { rounds, machine, versions: await versions(), scenarios };
  try {
    for (const part of PARTS.filter(({ name }) => only?.includes(name) ?? true))
      scenarios.push(...(await part.run(options, signal)));
  } finally {
    // Measuring takes a long time, so the parts that finished before a failure or an interruption are reported.
    if (scenarios.length > 0) {
      console.log(`\n${render(report)}`);
      if (json !== undefined) await writeFile(json, `${JSON.stringify(report, null, 2)}\n`);
      if (options.chart !== undefined) await writeFile(options.chart, chart(scenarios));
    }
  }
  return report;
}

async function buildApps(signal: AbortSignal): Promise<void> {
  console.error('Building the apps');
  const apps = [
    'apps/training-operator',
    'apps/trainjob-operator',
    'apps/kubectl-muster',
    'apps/webhook-server',
  ];
  await run([process.execPath, 'tools/workspace/bundle.js', ...apps], { cwd: ROOT, signal });
}
