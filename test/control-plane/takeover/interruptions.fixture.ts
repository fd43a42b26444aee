class Interruption extends Error {}

/**
 * Plans and performs repeatedly until a run succeeds. Each run is interrupted after its first write that no earlier run
 * made: the write is stored, but its response is lost. Resolves to the outcome and the writes at which runs stopped.
 */
export async function interruptedAtEveryWrite(client, plan) {
  const cuts = new Set();
  const cutAfter =
    (verb) =>
    async (resource, target, ...rest) => {
      const answer = await client[verb](resource, target, ...rest);
      const { name } = target.metadata ?? target;
      const step = target.data && JSON.parse(target.data['state.json']).step;
      const write = [resource.kind, name, step ?? verb, rest[0]?.type, rest[1]?.subresource]
        .filter(Boolean)
        .join(' ');
      if (resource.kind === 'SelfSubjectAccessReview' || cuts.has(write)) return answer;
      cuts.add(write);
      throw new Interruption();
    };
  const cutting = new Proxy(client, {
    get: (_, key) =>
      ['create', 'replace', 'patch', 'delete'].includes(key) ? cutAfter(key) : client[key].bind(client),
  });
  for (;;) {
    try {
      const outcome = await (await plan(cutting)).perform({ pollMs: 100, timeoutMs: 90_000 });
      return { outcome, cuts: [...cuts] };
    } catch (error) {
      if (!(error instanceof Interruption)) throw error;
    }
  }
}
