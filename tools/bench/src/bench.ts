import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { run } from '@muster/local-cluster';
import { bareClient } from './contenders/bare.ts';
import { muster } from './contenders/muster.ts';
import type { Options } from './options.ts';
import { describeMachine } from './report/machine.ts';
import { render, type Report } from './report/report.ts';
import { type Results, resultsOf } from './report/results.ts';
import { versionsWith } from './report/versions.ts';
import { playRounds } from './rounds.ts';
import { largeJob } from './scenarios/large-job.ts';
import { runTrial } from './trial.ts';
import { benchWebhook } from './webhook/bench-webhook.ts';

const CONTENDERS = [muster, ...[16, 32, 64].map(bareClient)];

/** Runs every scenario for every contender. Progress goes to stderr and the report to stdout. */
export async function bench({ only, rounds, replicas, json }: Options, signal: AbortSignal): Promise<Report> {
  const machine = describeMachine();
  await buildApps(signal);

  const scenarios: Results[] = [];
  let kubernetes = '';
  for (const scenario of only === 'webhook' ? [] : [largeJob(replicas)]) {
    console.error(scenario.title);
    const entries = await playRounds(CONTENDERS, rounds, async (contender, round) => {
      const trial = await runTrial(scenario, contender, signal);
      console.error(
        `  round ${round} of ${rounds}, ${contender.name}: ${trial.sample.seconds?.toFixed(2)} s`,
      );
      kubernetes = trial.kubernetes;
      return trial;
    });
    const series = entries.map(({ contender, trials }) => ({
      ...contender,
      samples: trials.map(({ sample }) => sample),
    }));
    scenarios.push(resultsOf(scenario, series));
  }
  if (only !== 'large-job') {
    const webhook = await benchWebhook(rounds, signal);
    scenarios.push(...webhook.results);
    kubernetes = webhook.kubernetes;
  }

  const report = { rounds, machine, versions: await versionsWith(kubernetes), scenarios };
  console.log(`\n${render(report)}`);
  if (json !== undefined) await writeFile(json, `${JSON.stringify(report, null, 2)}\n`);
  return report;
}

async function buildApps(signal: AbortSignal): Promise<void> {
  console.error('Building the apps');
  const cwd = fileURLToPath(new URL('../../../', import.meta.url));
  const projects = '--projects=training-operator,kubectl-muster,webhook-server';
  await run([`${cwd}node_modules/.bin/nx`, 'run-many', '--targets=build', projects], { cwd, signal });
}
