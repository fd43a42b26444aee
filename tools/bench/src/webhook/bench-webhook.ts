import { median, quantile } from 'simple-statistics';
import type { Sample } from '../measure/measures.ts';
import { type Results, resultsOf } from '../report/results.ts';
import type { PerformanceTarget } from '../report/target.ts';
import type { Part } from '../scenarios/scenario.ts';
import { startBenchEnv, withScope } from '../env/bench-env.ts';
import { openLoop } from './open-loop.ts';
import { prepareReviews, type ReviewCase } from './reviews.ts';
import { type ReviewServer, startReviewServers } from './servers.ts';

const PER_SECOND = 200;
const REQUESTS_PER_ROUND = 1000;
const WARM_UP_REQUESTS = 3000;
const TARGETS: readonly PerformanceTarget[] = [
  { contender: 'muster', measure: 'p99Ms', of: 'ratio', atMost: 3 },
];

/** Times the responses of the webhook and of a bare handler. Both are called directly, with no API server between. */
export const webhook: Part = {
  name: 'webhook',
  run: ({ rounds }, signal) =>
    withScope(signal, async (scope) => {
      const { cluster, client } = await startBenchEnv(scope);
      const reviews = await prepareReviews(client);
      const servers = await startReviewServers(cluster, client, scope);
      const results: Results[] = [];
      for (const review of reviews) results.push(await compare(review, servers, rounds, signal));
      return results;
    }),
};

async function compare(
  review: ReviewCase,
  servers: readonly ReviewServer[],
  rounds: number,
  signal: AbortSignal,
): Promise<Results> {
  const title = `${review.title}, ${PER_SECOND} times a second`;
  console.error(title);
  for (const { ask } of servers)
    for (let sent = 0; sent < WARM_UP_REQUESTS && !signal.aborted; sent++) await ask(review);

  const series = servers.map((server) => ({ ...server, samples: [] as Sample[] }));
  const pace = { perSecond: PER_SECOND, count: REQUESTS_PER_ROUND, signal };
  for (let round = 1; round <= rounds; round++) {
    // Every other round is in reverse order, so that drift in the machine's speed favours neither.
    for (const { name, ask, samples } of round % 2 === 1 ? series : series.toReversed()) {
      const times = await openLoop(() => ask(review), pace);
      const p99Ms = quantile(times, 0.99);
      samples.push({ p50Ms: median(times), p99Ms });
      console.error(`  round ${round} of ${rounds}, ${name}: p99 ${p99Ms.toFixed(2)} ms`);
    }
  }
  return resultsOf({ name: review.name, title, targets: TARGETS }, series, ['p50Ms', 'p99Ms']);
}
