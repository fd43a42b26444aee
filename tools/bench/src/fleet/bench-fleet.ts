import { setTimeout as sleep } from 'node:timers/promises';
import { appCommand } from '@muster/local-cluster';
import { startBenchEnv, withScope } from '../env/bench-env.ts';
import { describeSample, type MeasureName } from '../measure/measures.ts';
import { RequestLog } from '../production/request-log.ts';
import { type Results, resultsOf } from '../report/results.ts';
import { runRounds } from '../rounds.ts';
import type { Part } from '../scenarios/scenario.ts';
import { count } from '../work/jobs.ts';
import { type MeasuredCommand, measureCommand } from './measure-command.ts';
import { populateFleet, PROBLEMS, REPLICAS } from './populate.ts';

const USER = 'platform-engineer';
const MEASURES: readonly MeasureName[] = ['seconds', 'cpuSeconds', 'peakMiB', 'requests'];
/** The API server logs a request after it has answered it. */
const AUDIT_DELAY_MS = 300;

interface Reader extends MeasuredCommand {
  readonly name: string;
  readonly isBaseline: boolean;
}

const countJobs = (answer: string): number => new Set(answer.match(/\bjob-\d+(?![\w-])/g)).size;
const namesAll = (answer: string, jobs: number): boolean => countJobs(answer) === jobs;

function readers(kubectl: string): Reader[] {
  const muster = (line: string, rest: Omit<MeasuredCommand, 'command'>): Reader => ({
    name: line,
    isBaseline: false,
    command: [...appCommand('kubectl-muster'), ...line.split(' ')],
    ...rest,
  });
  return [
    {
      name: 'kubectl get pytorchjobs,pods -A',
      isBaseline: true,
      command: [kubectl, 'get', 'pytorchjobs,pods', '-A'],
      isComplete: namesAll,
    },
    muster('get -A', { isComplete: namesAll }),
    muster('why -A', { isComplete: (answer, jobs) => answer.startsWith(`${PROBLEMS.length} of ${jobs} `) }),
    muster('usage -A', { isComplete: namesAll }),
    muster('ui -A', { ask: readFleetReport, isComplete: namesAll }),
  ];
}

/** What the page asks for when it opens. The URL's query is the token. */
async function readFleetReport(pageUrl: string, signal: AbortSignal): Promise<string> {
  const url = new URL(pageUrl);
  url.pathname = '/api/fleet';
  return (await fetch(url, { signal })).text();
}

/** Reads one fleet with each command, and again once it has grown tenfold. The unhealthy jobs stay the same. */
export const fleet: Part = {
  name: 'fleet',
  run: ({ rounds, replicas }, signal) =>
    withScope(signal, async (scope) => {
      const log = new RequestLog(USER, { withLeases: true });
      scope.defer(() => log.remove());
      const { cluster, client } = await startBenchEnv(scope, { apiServerArgs: log.apiServerArgs });
      const kubeconfig = await cluster.kubeconfigFor(USER, ['system:masters']);
      const entries = readers(cluster.kubectlPath);
      const results: Results[] = [];
      let stored = 0;
      for (const jobs of [replicas / 5, replicas * 2].map((size) =>
        Math.max(PROBLEMS.length, Math.round(size)),
      )) {
        const title = `Reading a fleet of ${count(jobs)} jobs with ${REPLICAS} pods each`;
        console.error(title);
        await populateFleet(client, stored, jobs, signal);
        // This fills kubectl's cache of the API's discovery, as any earlier use would have.
        if (stored === 0)
          for (const entry of entries) await measureCommand(entry, { kubeconfig, jobs, signal });
        stored = jobs;
        const logged = async (): Promise<number> => (
          await sleep(AUDIT_DELAY_MS, undefined, { signal }),
          log.read().length
        );
        let before = await logged();
        const series = await runRounds(entries, rounds, async (entry, round) => {
          const measured = await measureCommand(entry, { kubeconfig, jobs, signal });
          const after = await logged();
          const sample = { ...measured, requests: after - before };
          before = after;
          console.error(`  round ${round} of ${rounds}, ${entry.name}: ${describeSample(sample, MEASURES)}`);
          return { sample };
        });
        results.push(resultsOf({ name: `fleet-${jobs}`, title, targets: [] }, series, MEASURES));
      }
      return results;
    }),
};
