import type { Poll } from '@muster/controller-runtime';
import { livingOf } from './drain/demands.ts';
import { coordinatorQuery } from './drain/plan-drains.ts';
import type { Scene } from './scene.ts';
import type { Summary } from './status.ts';
import { coordinatorProbe } from './uniffle/coordinator-probe.ts';
import { isFailure } from './uniffle/http.ts';

const KEY = 'coordinator pods';
const POLL_MS = 5000;

/** Says which pods are not ready and why. Coordinator pods are not watched, so they are looked at only meanwhile. */
export function explainUnready(
  scene: Scene,
  coordinators: NonNullable<Summary['coordinators']>,
  replicas: number,
): { waits: string[]; polls: Poll[] } {
  const { shuffle, servers, observed } = scene;
  const waits: string[] = [];
  const polls: Poll[] = [];
  const because = (name: string | undefined, trouble: string | undefined): string =>
    trouble ? `: ${name} ${trouble}` : '';

  if (coordinators.ready < coordinators.wanted) {
    const pods = observed.reading(coordinatorProbe, KEY)?.value;
    const troubled = pods && !isFailure(pods) ? pods.find(({ trouble }) => trouble) : undefined;
    waits.push(
      `coordinators (${coordinators.ready} of ${coordinators.wanted} ready)${because(troubled?.name, troubled?.trouble)}`,
    );
    polls.push({
      key: KEY,
      probe: coordinatorProbe,
      target: coordinatorQuery(shuffle, false),
      everyMs: POLL_MS,
    });
  } else if (coordinators.isRolling) {
    waits.push('the coordinators to be updated, one at a time');
  }

  const living = livingOf(servers).sort((a, b) => a.ordinal - b.ordinal);
  const ready = living.filter(({ isReady }) => isReady).length;
  const troubled = living.find(({ trouble }) => trouble);
  if (ready < replicas)
    waits.push(
      `servers (${ready} of ${replicas} ready)${because(troubled?.metadata.name, troubled?.trouble)}`,
    );
  return { waits, polls };
}
