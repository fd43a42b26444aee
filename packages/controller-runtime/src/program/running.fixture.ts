import { afterEach } from '@jest/globals';
import { recordingLog } from '../logging/log.fixture.ts';
import { ManualClock } from '../manual-clock.ts';
import { MemoryCluster, memoryClient } from '../sandbox/index.ts';
import { runControllers } from './run-controllers.ts';

const stops = [];
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

/** The whole runtime, with real informers and queues, on a cluster in memory. `prepare` fills the cluster first. */
export async function startRuntime(controllers, prepare = () => undefined) {
  const clock = new ManualClock();
  const env = {
    clock,
    cluster: new MemoryCluster(clock),
    /** Such as `list Node`. */
    requests: [],
    /** Runs in place of each request. */
    intercept: (_line, send) => send(),
    outcome: undefined,
  };
  prepare(env);
  const client = memoryClient(env.cluster, ({ verb, resource }, send) => {
    env.requests.push(`${verb} ${resource.kind}`);
    return env.intercept(`${verb} ${resource.kind}`, send);
  });
  const stop = new AbortController();
  const settled = (outcome) => (env.outcome = outcome);
  const running = runControllers(controllers, { client, clock, log: recordingLog(), signal: stop.signal });
  void running.then(settled, settled);
  stops.push(() => (stop.abort(), clock.advance(10_000)));
  await clock.advance(10);
  return env;
}
