import { describe, expect, jest, test } from '@jest/globals';
import { ApiError, ConfigMaps, Pods, TransportError } from '@muster/kube-client';
import { adopt, normal, targetOf, warning } from './actions.ts';
import { podOf, pods, Rig } from './rig.fixture.ts';

const create = (owner, name) => ({
  verb: 'create',
  resource: Pods,
  object: podOf(owner, name),
  onSuccess: [normal('Made', name)],
  onFailure: [warning('NotMade', name)],
});
const remove = (pod) => ({
  verb: 'delete',
  resource: Pods,
  target: targetOf(pod),
  onSuccess: [normal('Deleted', pod.metadata.name)],
});
const wants =
  (...names) =>
  (owner, observed) => ({
    actions: names.filter((name) => !observed.find(pods, name)).map((name) => create(owner, name)),
  });
const refusing = (pattern, error) => (line, send) => (pattern.test(line) ? Promise.reject(error) : send());
const reasons = (rig) => rig.notices.map(({ reason, counter }) => reason ?? counter);
const many = Array.from({ length: 100 }, (_, index) => `p${index}`);

async function start(plan, prepare = () => undefined, more = {}) {
  const rig = new Rig(plan, more);
  prepare(rig, rig.owner());
  await rig.clock.advance(0);
  return rig;
}

describe('with a cache that lags', () => {
  const lag = (rig) => (rig.lagging = true);

  test('no pass runs until every write has been seen', async () => {
    const rig = await start(wants('a', 'b'), lag);
    await rig.clock.advance(60_000);
    expect(rig.passes).toBe(1);
    await rig.catchUp();
    expect([rig.passes, rig.requests]).toEqual([2, ['create a', 'create b']]);
  });

  test('expiry wakes the owner, and meeting its own child is no failure', async () => {
    const rig = await start(wants('a'), lag);
    await rig.clock.advance(301_000);
    expect([rig.requests.slice(0, 3), reasons(rig), rig.warnings]).toEqual([
      ['create a', 'create a', 'get a'],
      ['Made'],
      [],
    ]);
  });

  test('a fresh list ends the wait for a child that came and went unseen', async () => {
    const rig = await start(wants('a'), lag);
    rig.objects.delete('a');
    await rig.clock.advance(1);
    const cache = rig.caches.get(pods);
    cache.swap(await cache.read([]), rig.clock.elapsed());
    await rig.clock.advance(0);
    expect(rig.requests).toEqual(['create a', 'create a']);
  });

  test('a replacement under the same name is not deleted', async () => {
    const rig = await start(
      (_, observed) => ({
        actions: observed
          .children(pods)
          .filter(({ metadata }) => metadata.uid === 'old')
          .map(remove),
      }),
      (rig, owner) => {
        rig.put(Pods, { metadata: { ...podOf(owner, 'a').metadata, uid: 'old' } });
        lag(rig);
        rig.remove(Pods, 'a');
        rig.put(Pods, podOf(owner, 'a'));
      },
    );
    await rig.catchUp();
    expect([
      rig.requests.filter((line) => line === 'delete a').length,
      rig.objects.has('a'),
      rig.notices,
      rig.warnings,
    ]).toEqual([1, true, [], []]);
  });

  test('nothing is adopted for an owner that was replaced', async () => {
    const plan = (owner) => ({
      actions: [adopt(Pods, { metadata: { name: 'a', uid: 'a' } }, owner.metadata)],
    });
    const rig = await start(plan, (rig) => (lag(rig), rig.owner()));
    expect(rig.requests).toEqual(['get owner']);
  });

  test('a plan made from an outdated owner does nothing more than try its first write', async () => {
    const plan = (owner) => ({
      patch: { value: {}, onSuccess: [normal('Noted', '')] },
      actions: [create(owner, 'a')],
    });
    const rig = await start(plan, (rig, owner) => (lag(rig), rig.put(ConfigMaps, owner)));
    expect([rig.requests, rig.notices, rig.warnings]).toEqual([['patch owner'], [], []]);
  });
});

test('the record is written first, then the status, then the children', async () => {
  let isFirst = true;
  const rig = await start((owner) => {
    const plan = isFirst
      ? { actions: [create(owner, 'a')], status: { value: {} }, patch: { value: {} } }
      : {};
    isFirst = false;
    return plan;
  });
  expect(rig.requests).toEqual(['patch owner', 'status owner', 'create a']);
});

describe('refusals', () => {
  const quota = new ApiError(403, 'Forbidden', 'exceeded quota');

  test('a batch starts with one request, stops at the refusal and backs off', async () => {
    const rig = await start(wants(...many), (rig) => (rig.fault = refusing(/create/, quota)));
    expect([rig.requests, rig.notices]).toEqual([['create p0'], [warning('NotMade', 'p0: exceeded quota')]]);
    await rig.clock.advance(5 + 10 + 20 + 39);
    expect(rig.requests).toHaveLength(4);
  });

  test('a batch widens while it succeeds, within a bound', async () => {
    const held = [];
    const rig = await start(
      wants(...many),
      (rig) => (rig.fault = (_, send) => new Promise((resolve) => held.push(() => resolve(send())))),
    );
    const widths = [];
    while (held.length > 0) {
      widths.push(held.length);
      held.splice(0).forEach((answer) => answer());
      await rig.clock.advance(0);
    }
    expect(widths).toEqual([1, 2, 4, 8, 16, 32, 32, 5]);
  });

  test("the server's Retry-After is obeyed", async () => {
    const rig = await start(
      wants('a'),
      (rig) => (rig.fault = refusing(/create/, new ApiError(429, 'TooManyRequests', 'later', 2000))),
    );
    await rig.clock.advance(1999);
    expect(rig.requests).toHaveLength(1);
    await rig.clock.advance(1);
    expect(rig.requests).toHaveLength(2);
  });

  test('a child that cannot be deleted holds up neither other deletions nor creations', async () => {
    const plan = (owner, observed) => ({
      actions: [
        ...observed
          .children(pods)
          .filter(({ metadata }) => metadata.name !== 'c')
          .map(remove),
        ...wants('c')(owner, observed).actions,
      ],
    });
    const rig = await start(plan, (rig, owner) => {
      ['a', 'b'].forEach((name) => rig.put(Pods, podOf(owner, name)));
      rig.fault = refusing(/delete a/, quota);
    });
    expect([...rig.objects.keys()]).toEqual(['owner', 'a', 'c']);
  });

  test('a creation that lands but loses its answer is reported once, as a success', async () => {
    const rig = await start(wants('a'), (rig) => {
      rig.lagging = true;
      rig.fault = (line, send) =>
        line === 'create a'
          ? (send(), Promise.reject(new TransportError('ETIMEDOUT', true, 'late')))
          : send();
    });
    await rig.clock.advance(1000);
    await rig.catchUp();
    expect([rig.requests, reasons(rig)]).toEqual([['create a', 'get a'], ['Made']]);
  });

  test('a planner that throws for one owner does not stop another', async () => {
    const plan = (owner, observed) =>
      owner.metadata.name === 'owner' ? owner.no.such : wants('a')(owner, observed);
    const rig = await start(plan, (rig) => rig.owner('good'));
    expect([rig.requests, rig.warnings.length]).toEqual([['create a'], 1]);
  });

  test('a patch that changes nothing backs off', async () => {
    const plan = (_, observed) => ({
      actions: [
        {
          verb: 'patch',
          resource: Pods,
          target: targetOf(observed.find(pods, 'a')),
          type: 'merge',
          body: {},
        },
      ],
    });
    const rig = await start(plan, (rig, owner) => {
      const pod = rig.put(Pods, podOf(owner, 'a'));
      rig.fault = () => pod;
    });
    expect(rig.requests).toEqual(['patch a']);
  });
});

describe('a child that leaves the watch', () => {
  async function watching() {
    const sights = [];
    const names = (list) => list.map(({ metadata }) => metadata.name);
    const plan = (_, observed) => (
      sights.push({ children: names(observed.children(pods)), departed: names(observed.departed(pods)) }),
      {}
    );
    const rig = await start(plan, (rig, owner) => rig.put(Pods, podOf(owner, 'a')));
    sights.length = 0;
    return { rig, sights };
  }

  test('is shown once as departed, after a read confirms it, and a pass without it follows unasked', async () => {
    const { rig, sights } = await watching();
    rig.remove(Pods, 'a');
    await rig.clock.advance(1000);
    expect([rig.requests, sights]).toEqual([
      ['get a'],
      [
        { children: [], departed: ['a'] },
        { children: [], departed: [] },
      ],
    ]);
  });

  test('is not shown again once a patch has recorded it, although the status was refused', async () => {
    let shown = 0;
    const plan = (_, observed) =>
      observed.departed(pods).length > 0 ? (shown++, { patch: { value: {} }, status: { value: {} } }) : {};
    const rig = await start(plan, (rig, owner) => rig.put(Pods, podOf(owner, 'a')));
    rig.fault = refusing(/status/, new ApiError(409, 'Conflict', 'changed'));
    rig.remove(Pods, 'a');
    await rig.clock.advance(0);
    expect(shown).toBe(1);
  });

  test.each([
    ['is not shown again if its record landed', true, new TransportError('ECONNRESET', true, 'cut'), 1],
    [
      'is not shown again if its record landed despite a 500',
      true,
      new ApiError(500, '', 'etcd timed out'),
      1,
    ],
    ['is shown again if its record was lost', false, new TransportError('ECONNRESET', true, 'cut'), 2],
  ])('%s, with no word of that', async (_, lands, error, times) => {
    let shown = 0;
    const patch = {
      value: { metadata: { annotations: { record: 'a' } } },
      onSuccess: [normal('Noted', 'a')],
    };
    const plan = (_, observed) => (observed.departed(pods).length > 0 ? (shown++, { patch }) : {});
    const rig = await start(plan, (rig, owner) => rig.put(Pods, podOf(owner, 'a')));
    rig.fault = (line, send) => {
      if (line !== 'patch owner' || shown > 1) return send();
      if (lands) send();
      else rig.put(ConfigMaps, rig.objects.get('owner'));
      throw error;
    };
    rig.remove(Pods, 'a');
    await rig.clock.advance(1000);
    expect([shown, reasons(rig)]).toEqual([times, ['Noted']]);
  });

  test('is still a child if it only lost its label', async () => {
    const { rig, sights } = await watching();
    rig.put(Pods, { metadata: { ...rig.objects.get('a').metadata, labels: {} } });
    await rig.clock.advance(0);
    expect(sights).toEqual([{ children: ['a'], departed: [] }]);
  });

  test('is not taken for gone while the read fails', async () => {
    const { rig, sights } = await watching();
    rig.fault = refusing(/get/, new ApiError(500, '', 'down'));
    rig.remove(Pods, 'a');
    await rig.clock.advance(100);
    expect(sights).toEqual([]);
  });
});

test('an object that is looked up and absent is not read again', async () => {
  const rig = await start(() => ({}), undefined, { lookups: () => [{ source: pods, name: 'a' }] });
  rig.put(ConfigMaps, rig.objects.get('owner'));
  await rig.clock.advance(0);
  expect([rig.passes, rig.requests]).toEqual([2, ['get a']]);
});

test('a burst of changes to many children is one pass', async () => {
  const plan = (_, observed) => (observed.children(pods), {});
  const rig = await start(plan, (rig, owner) => many.forEach((name) => rig.put(Pods, podOf(owner, name))));
  for (const name of many) {
    rig.put(Pods, rig.objects.get(name));
    await rig.clock.advance(0.01);
  }
  await rig.clock.advance(1000);
  expect(rig.passes).toBe(2);
});

test('a standing event is sent when it appears, and not while it stays', async () => {
  let standing = [warning('Stuck', 'a')];
  const rig = await start((_owner, _observed, now) => ({ standing, wakeAt: now + 10 }));
  await rig.clock.advance(35);
  standing = [warning('Stuck', 'b')];
  await rig.clock.advance(35);
  expect([rig.passes, rig.notices]).toEqual([
    8,
    [{ ...warning('Stuck', 'a'), unlessPresent: true }, warning('Stuck', 'b')],
  ]);
});

test('a deleted owner is counted, and leaves no timer behind', async () => {
  const rig = await start((_owner, _observed, now) => ({ wakeAt: now + 1e9 }), undefined, {
    onGone: () => [{ counter: { name: 'gone' } }],
  });
  expect(rig.clock.pending).toBe(1);
  rig.remove(ConfigMaps, 'owner');
  await rig.clock.advance(0);
  expect([rig.clock.pending, reasons(rig)]).toEqual([0, ['gone']]);
});

test('a time to wake that is no number sets no timer', async () => {
  const rig = await start(() => ({ wakeAt: Date.parse('2030-01-01T00:00:00,5Z') }));
  const after = jest.spyOn(rig.clock, 'after');
  rig.put(ConfigMaps, rig.objects.get('owner'));
  await rig.clock.advance(0);
  expect(after).not.toHaveBeenCalled();
});

test('a creation that is answered with 500 is looked for before it is made again', async () => {
  const rig = await start(wants('a'), (rig) => {
    rig.lagging = true;
    rig.fault = (line, send) => {
      const answer = send();
      return line === 'create a' ? Promise.reject(new ApiError(500, '', 'etcd timed out')) : answer;
    };
  });
  await rig.clock.advance(1000);
  expect(rig.requests).toEqual(['create a', 'get a']);
});

test("a list of another source of the same resource does not vouch for this one's creations", async () => {
  const others = { ...pods, labelSelector: 'other' };
  const rig = await start(wants('a'), (rig) => (rig.lagging = true), { watches: [pods, others] });
  await rig.clock.advance(10);
  const cache = rig.caches.get(others);
  cache.swap(await cache.read([]), rig.clock.elapsed(), false);
  await rig.clock.advance(1000);
  expect(rig.requests).toEqual(['create a']);
});
