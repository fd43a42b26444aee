import { describe, expect, it } from '@jest/globals';
import { ApiError } from '@muster/kube-client';
import { isNewer } from './resource-version.ts';
import { pod, scripted } from './scripted.fixture.ts';

async function holding(...pods: ReturnType<typeof pod>[]) {
  const run = scripted();
  await run.list(5, pods);
  run.changes.length = 0;
  const beginRelist = () => run.send(new ApiError(410, 'Expired', '')).then(() => run.clock.advance(200));
  return { ...run, beginRelist };
}

it('compares versions as integers of any size', () => {
  const pairs = [
    ['10', '9'],
    ['9007199254740993', '9007199254740992'],
    ['9', '10'],
    ['7', '7'],
  ] as const;
  expect(pairs.map(([candidate, held]) => isNewer(candidate, held))).toEqual([true, true, false, false]);
});

describe('a relist', () => {
  it('tells only the differences, once the whole of it can be seen', async () => {
    const { informer, list, beginRelist, changes } = await holding(
      pod('same', 1),
      pod('edited', 2),
      pod('gone', 3),
      pod('reborn', 4),
    );
    const same = informer.get('ns', 'same');
    const views = new Set<string>();
    informer.subscribe(() =>
      views.add([...informer.byIndex('job')].map(({ metadata }) => metadata.uid).join()),
    );
    await beginRelist();
    await list(9, [pod('same', 1), pod('edited', 6), pod('reborn', 7, { uid: 'r2' }), pod('new', 8)]);
    expect(changes).toEqual([
      'removed gone@3',
      'removed reborn@4',
      'stored edited@6',
      'stored r2@7',
      'stored new@8',
      'listed',
    ]);
    expect([...views]).toEqual(['same,edited,r2,new']);
    expect(informer.get('ns', 'same')).toBe(same);
    expect([informer.get('ns', 'edited')?.seen, informer.get('ns', 'reborn')?.seen]).toEqual([2, 1]);
  });

  it('keeps what was absorbed while it was being read', async () => {
    const { informer, page, send, beginRelist, changes } = await holding(pod('a', 1), pod('b', 2));
    await beginRelist();
    await page(9, [pod('a', 6), pod('b', 7)]);
    informer.absorb(pod('a', 10));
    informer.absorb(pod('b', 7));
    await send('close');
    expect(changes).toEqual(['stored a@10', 'stored b@7', 'listed']);
    expect(informer.get('ns', 'a')?.metadata.resourceVersion).toBe('10');
  });
});

describe('events', () => {
  it('reports a name that is reused by a new uid as removed, then stored', async () => {
    const { event, changes } = await holding(pod('a', 1));
    await event('MODIFIED', pod('a', 6, { uid: 'a2' }));
    await event('DELETED', pod('a', 7));
    await event('DELETED', pod('a', 8, { uid: 'a2' }));
    expect(changes).toEqual(['removed a@1', 'stored a2@6', 'removed a2@8']);
  });

  it('absorbs only a newer version of a uid that it holds, and drops the echoes', async () => {
    const { informer, event, changes } = await holding(pod('a', 1));
    for (const object of [pod('b', 6), pod('a', 7, { uid: 'a2' }), pod('a', 10), pod('a', 9)])
      informer.absorb(object);
    for (const version of [9, 10, 11]) await event('MODIFIED', pod('a', version));
    expect(changes).toEqual(['stored a@10', 'stored a@11']);
  });

  it('lets go of an object that left the selector before our absorbed write', async () => {
    const { informer, event, changes } = await holding(pod('a', 1));
    informer.absorb(pod('a', 7));
    await event('DELETED', pod('a', 6));
    expect([changes, [...informer.values()]]).toEqual([['stored a@7', 'removed a@7'], []]);
  });
});

describe('faults of others', () => {
  const unreadable = { owner: 'unreadable' };

  it('skips an object that cannot be trimmed, without making a known one look deleted', async () => {
    const { event, list, beginRelist, changes, logged } = await holding(
      pod('bad', 1, unreadable),
      pod('a', 2),
    );
    await event('MODIFIED', pod('a', 6, unreadable));
    await beginRelist();
    await list(9, [pod('a', 6, unreadable), pod('b', 7)]);
    await event('DELETED', pod('a', 10, unreadable));
    expect(changes).toEqual(['stored b@7', 'listed', 'removed a@2']);
    expect(logged).toEqual(Array(4).fill('error: skipped an object that cannot be read'));
  });

  it('outlives a listener that throws, and still tells the others', async () => {
    const { informer, event, logged, restarts } = await holding();
    const unsubscribe = informer.subscribe(() => {
      throw new Error('bug');
    });
    const heard: string[] = [];
    informer.subscribe(({ type }) => heard.push(type));
    await event('ADDED', pod('a', 6));
    unsubscribe();
    await event('DELETED', pod('a', 7));
    expect([heard, logged, restarts]).toEqual([
      ['stored', 'removed'],
      ['error: a cache listener failed'],
      [],
    ]);
  });
});
