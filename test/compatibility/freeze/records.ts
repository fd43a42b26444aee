// Collects records that the released controllers write while the release's own fault simulation drives them.
import { RECORD_ANNOTATION } from '@muster/labels';
import type { Sample } from '../released.fixture.ts';

const SEEDS = { training: 120, shuffle: 40 };
const OWNERS = { training: /jobs$/, shuffle: /^remoteshuffleservices$/ };
const CHILDREN = ['pods', 'services', 'configmaps', 'statefulsets', 'deployments'];
const STATE_FIELDS = ['action', 'scope', 'step', 'cause'];

/** The fields that a record has, and the values of those that name a state: `drains.quiet`, `drains.step=Emptying`. */
function featuresOf(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => featuresOf(item, path));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => {
    const isOpaque = ['synced', 'succeeded', 'replacing', 'removing'].includes(key);
    if (STATE_FIELDS.includes(key) || path + key === 'upgrade.type') return `${path}${key}=${field}`;
    return [path + key, ...(isOpaque ? [] : featuresOf(field, `${path}${key}.`))];
  });
}

/** A few samples that together have every feature that any has: each time, the one that adds the most. */
function fewestCovering(candidates: ReadonlyMap<string, Sample>): Sample[] {
  const chosen: Sample[] = [];
  const covered = new Set<string>();
  for (;;) {
    const [best] = [...candidates]
      .map(([features, sample]) => ({
        sample,
        added: features.split(' ').filter((each) => !covered.has(each)),
      }))
      .sort((a, b) => b.added.length - a.added.length);
    if (!best?.added.length) return chosen;
    for (const feature of best.added) covered.add(feature);
    chosen.push({ ...best.sample, title: best.added.slice(-3).join(', ') });
  }
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- The modules of another checkout have no types here.
export async function sampleRecords(load: (path: string) => Promise<any>): Promise<Sample[]> {
  const { simulate } = await load('tools/faults/src/simulation/simulate.ts');
  const { SUBJECTS } = await load('tools/faults/src/simulation/subjects.ts');
  const samples: Sample[] = [];

  for (const controller of ['training', 'shuffle'] as const) {
    const candidates = new Map<string, Sample>();
    const watched = (stage, api) => {
      api.history.follow(({ plural, before, after }) => {
        const text = after?.metadata.annotations?.[RECORD_ANNOTATION];
        if (
          !OWNERS[controller].test(plural) ||
          !text ||
          text === before?.metadata.annotations?.[RECORD_ANNOTATION]
        )
          return;
        const features = [...new Set(featuresOf(JSON.parse(text)))].sort().join(' ');
        const children = CHILDREN.flatMap((each) => api.history.all({ plural: each }));
        if (children.length >= (candidates.get(features)?.children.length ?? Infinity)) return;
        candidates.set(features, { controller, title: '', now: stage.clock.now(), owner: after, children });
      });
      return SUBJECTS[controller](stage, api);
    };
    for (let seed = 1; seed <= SEEDS[controller]; seed++)
      await simulate(watched, seed, { tally: () => undefined });
    samples.push(...fewestCovering(candidates));
  }
  return samples;
}
