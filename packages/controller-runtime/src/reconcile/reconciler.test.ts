import { describe, expect, jest, test } from '@jest/globals';
import { ApiError, ConfigMaps, Pods, TransportError } from '@muster/kube-client';
import { adopt, normal, targetOf, warning } from './actions.ts';
import { podOf, pods, TestEnv } from './test-env.fixture.ts';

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
const reasons = (env) => env.reports.map(({ reason, counter }) => reason ?? counter);
const many = Array.from({ length: 100 }, (_, index) => `p${index}`);

async function start(plan, prepare = () => undefined, more = {}) {
  const env = new TestEnv(plan, more);
  prepare(env, env.owner());
  await env.clock.advance(0);
  return env;
}

describe('with a cache that lags', () => {
  const lag = (env) => (env.lagging = true);

  test('no reconcile runs until every write has been seen', async () => {
    const env = await start(wants('a', 'b'), lag);
    await env.clock.advance(14_000);
    expect(env.reconciles).toBe(1);
    await env.catchUp();
    expect([env.reconciles, env.requests]).toEqual([2, ['create a', 'create b']]);
  });

  test('expiry wakes the owner, and meeting its own child is no failure', async () => {
    const env = await start(wants('a'), lag);
    await env.clock.advance(303_000);
    expect([env.requests.slice(0, 3), reasons(env), env.warnings]).toEqual([
      ['create a', 'create a', 'get a'],
      ['Made', 'WatchBehind'],
      [],
    ]);
  });

  test('a fresh list ends the wait for a child that came and went unseen', async () => {
    const env = await start(wants('a'), lag);
    env.remove(Pods, 'a');
    await env.clock.advance(1);
    const cache = env.caches.get(pods);
    cache.swap(await cache.read([]), env.clock.elapsed());
    await env.clock.advance(0);
    expect(env.requests).toEqual(['create a', 'create a']);
  });

  test('a replacement under the same name is not deleted', async () => {
    const env = await start(
      (_, observed) => ({
        actions: observed
          .children(pods)
          .filter(({ metadata }) => metadata.uid === 'old')
          .map(remove),
      }),
      (env, owner) => {
        env.put(Pods, { metadata: { ...podOf(owner, 'a').metadata, uid: 'old' } });
        lag(env);
        env.remove(Pods, 'a');
        env.put(Pods, podOf(owner, 'a'));
      },
    );
    await env.catchUp();
    expect([
      env.requests.filter((line) => line === 'delete a').length,
      env.get(Pods, 'a') !== undefined,
      env.reports,
      env.warnings,
    ]).toEqual([1, true, [], []]);
  });

  test('nothing is adopted for an owner that was replaced', async () => {
    const plan = (owner) => ({
      actions: [adopt(Pods, { metadata: { name: 'a', uid: 'a' } }, owner.metadata)],
    });
    const env = await start(plan, (env) => (lag(env), env.owner()));
    expect(env.requests).toEqual(['get owner']);
  });

  test('a plan made from an outdated owner does nothing more than try its first write', async () => {
    const plan = (owner) => ({
      patch: { value: {}, onSuccess: [normal('Noted', '')] },
      actions: [create(owner, 'a')],
    });
    const env = await start(plan, (env, owner) => (lag(env), env.put(ConfigMaps, owner)));
    expect([env.requests, env.reports, env.warnings]).toEqual([['patch owner'], [], []]);
  });
});

test('the record is written first, then the status, then the children', async () => {
  let isFirst = true;
  const env = await start((owner) => {
    const plan = isFirst
      ? { actions: [create(owner, 'a')], status: { value: {} }, patch: { value: {} } }
      : {};
    isFirst = false;
    return plan;
  });
  expect(env.requests).toEqual(['patch owner', 'status owner', 'create a']);
});

describe('refusals', () => {
  const quota = new ApiError(403, 'Forbidden', 'exceeded quota');

  test('a batch starts with one request, stops at the refusal and backs off', async () => {
    const env = await start(wants(...many), (env) => (env.fault = refusing(/create/, quota)));
    expect([env.requests, env.reports]).toEqual([['create p0'], [warning('NotMade', 'p0: exceeded quota')]]);
    await env.clock.advance(5 + 10 + 20 + 39);
    expect(env.requests).toHaveLength(4);
  });

  test('a batch widens while it succeeds, within a bound', async () => {
    const held = [];
    const env = await start(
      wants(...many),
      (env) => (env.fault = (_, send) => new Promise((resolve) => held.push(() => resolve(send())))),
    );
    const widths = [];
    while (held.length > 0) {
      widths.push(held.length);
      held.splice(0).forEach((answer) => answer());
      await env.clock.advance(0);
    }
    expect(widths).toEqual([1, 2, 4, 8, 16, 32, 32, 5]);
  });

  test("the server's Retry-After is obeyed", async () => {
    const env = await start(
      wants('a'),
      (env) => (env.fault = refusing(/create/, new ApiError(429, 'TooManyRequests', 'later', 2000))),
    );
    await env.clock.advance(1999);
    expect(env.requests).toHaveLength(1);
    await env.clock.advance(1);
    expect(env.requests).toHaveLength(2);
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
    const env = await start(plan, (env, owner) => {
      ['a', 'b'].forEach((name) => env.put(Pods, podOf(owner, name)));
      env.fault = refusing(/delete a/, quota);
    });
    expect(env.cluster.list(Pods).map(({ metadata }) => metadata.name)).toEqual(['a', 'c']);
  });

  test('a creation that lands but loses its answer is reported once, as a success', async () => {
    const env = await start(wants('a'), (env) => {
      env.lagging = true;
      env.fault = (line, send) =>
        line === 'create a'
          ? (send(), Promise.reject(new TransportError('ETIMEDOUT', true, 'late')))
          : send();
    });
    await env.clock.advance(1000);
    await env.catchUp();
    expect([env.requests, reasons(env)]).toEqual([['create a', 'get a'], ['Made']]);
  });

  test('a planner that throws for one owner does not stop another', async () => {
    const plan = (owner, observed) =>
      owner.metadata.name === 'owner' ? owner.no.such : wants('a')(owner, observed);
    const env = await start(plan, (env) => env.owner('good'));
    expect([env.requests, env.warnings.length]).toEqual([['create a'], 1]);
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
    const env = await start(plan, (env, owner) => {
      const pod = env.put(Pods, podOf(owner, 'a'));
      env.fault = () => pod;
    });
    expect(env.requests).toEqual(['patch a']);
  });
});

describe('a child that leaves the watch', () => {
  async function watching() {
    const sights = [];
    const names = (list) => list.map(({ metadata }) => metadata.name);
    const plan = (_, observed) => (
      sights.push({ children: names(observed.children(pods)), deleted: names(observed.deleted(pods)) }),
      {}
    );
    const env = await start(plan, (env, owner) => env.put(Pods, podOf(owner, 'a')));
    sights.length = 0;
    return { env, sights };
  }

  test('is shown once as deleted, after a read confirms it, and a reconcile without it follows unasked', async () => {
    const { env, sights } = await watching();
    env.remove(Pods, 'a');
    await env.clock.advance(1000);
    expect([env.requests, sights]).toEqual([
      ['get a'],
      [
        { children: [], deleted: ['a'] },
        { children: [], deleted: [] },
      ],
    ]);
  });

  test('is not shown again once a patch has recorded it, although the status was refused', async () => {
    let shown = 0;
    const plan = (_, observed) =>
      observed.deleted(pods).length > 0 ? (shown++, { patch: { value: {} }, status: { value: {} } }) : {};
    const env = await start(plan, (env, owner) => env.put(Pods, podOf(owner, 'a')));
    env.fault = refusing(/status/, new ApiError(409, 'Conflict', 'changed'));
    env.remove(Pods, 'a');
    await env.clock.advance(0);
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
    const plan = (_, observed) => (observed.deleted(pods).length > 0 ? (shown++, { patch }) : {});
    const env = await start(plan, (env, owner) => env.put(Pods, podOf(owner, 'a')));
    env.fault = (line, send) => {
      if (line !== 'patch owner' || shown > 1) return send();
      if (lands) send();
      else env.touch(ConfigMaps, 'owner');
      throw error;
    };
    env.remove(Pods, 'a');
    await env.clock.advance(1000);
    expect([shown, reasons(env)]).toEqual([times, ['Noted']]);
  });

  test('is not shown as deleted if we deleted it ourselves, before a delayed watch had shown it at all', async () => {
    const shown = [];
    const plan = (_, observed) => {
      shown.push(...observed.deleted(pods));
      const found = observed.find(pods, 'a');
      return { actions: found ? [remove(found)] : [] };
    };
    const env = await start(
      plan,
      (env, owner) => {
        env.lagging = true;
        env.put(Pods, podOf(owner, 'a'));
      },
      { lookups: () => [{ source: pods, name: 'a' }] },
    );
    expect(env.requests).toContain('delete a');
    await env.catchUp();
    expect(shown).toEqual([]);
  });

  test('is still a child if it only lost its label', async () => {
    const { env, sights } = await watching();
    env.put(Pods, { metadata: { ...env.get(Pods, 'a').metadata, labels: {} } });
    await env.clock.advance(0);
    expect(sights).toEqual([{ children: ['a'], deleted: [] }]);
  });

  test('is not taken for gone while the read fails', async () => {
    const { env, sights } = await watching();
    env.fault = refusing(/get/, new ApiError(500, '', 'down'));
    env.remove(Pods, 'a');
    await env.clock.advance(100);
    expect(sights).toEqual([]);
  });
});

test('an object that is looked up and absent is not read again', async () => {
  const env = await start(() => ({}), undefined, { lookups: () => [{ source: pods, name: 'a' }] });
  env.touch(ConfigMaps, 'owner');
  await env.clock.advance(0);
  expect([env.reconciles, env.requests]).toEqual([2, ['get a']]);
});

test('a burst of changes to many children is one reconcile', async () => {
  const plan = (_, observed) => (observed.children(pods), {});
  const env = await start(plan, (env, owner) => many.forEach((name) => env.put(Pods, podOf(owner, name))));
  for (const name of many) {
    env.touch(Pods, name);
    await env.clock.advance(0.01);
  }
  await env.clock.advance(1000);
  expect(env.reconciles).toBe(2);
});

test('an event of a plan is sent when it appears, and not while it stays', async () => {
  let events = [warning('Stuck', 'a')];
  const env = await start((_owner, _observed, now) => ({ events, requeueAt: now + 10 }));
  await env.clock.advance(35);
  events = [warning('Stuck', 'b')];
  await env.clock.advance(35);
  expect([env.reconciles, env.reports]).toEqual([
    8,
    [{ ...warning('Stuck', 'a'), unlessPresent: true }, warning('Stuck', 'b')],
  ]);
});

test('a deleted owner is counted, and leaves no timer behind', async () => {
  const env = await start((_owner, _observed, now) => ({ requeueAt: now + 1e9 }), undefined, {
    onGone: () => [{ counter: { name: 'gone' } }],
  });
  expect(env.clock.pending).toBe(1);
  env.remove(ConfigMaps, 'owner');
  await env.clock.advance(0);
  expect([env.clock.pending, reasons(env)]).toEqual([0, ['gone']]);
});

test('a time to wake that is no number sets no timer', async () => {
  const env = await start(() => ({ requeueAt: Date.parse('2030-01-01T00:00:00,5Z') }));
  const after = jest.spyOn(env.clock, 'after');
  env.touch(ConfigMaps, 'owner');
  await env.clock.advance(0);
  expect(after).not.toHaveBeenCalled();
});

test('a creation that is answered with 500 is looked for before it is made again', async () => {
  const env = await start(wants('a'), (env) => {
    env.lagging = true;
    env.fault = (line, send) => {
      const answer = send();
      return line === 'create a' ? Promise.reject(new ApiError(500, '', 'etcd timed out')) : answer;
    };
  });
  await env.clock.advance(1000);
  expect(env.requests).toEqual(['create a', 'get a']);
});

test("a list of another source of the same resource does not vouch for this one's creations", async () => {
  const others = { ...pods, labelSelector: 'other' };
  const env = await start(wants('a'), (env) => (env.lagging = true), { watches: [pods, others] });
  await env.clock.advance(10);
  const cache = env.caches.get(others);
  cache.swap(await cache.read([]), env.clock.elapsed(), false);
  await env.clock.advance(1000);
  expect(env.requests).toEqual(['create a']);
});
