import type { WorkloadReply } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { count } from '../format.ts';
import { Card } from '../parts/card.tsx';
import { ReplicaGrid } from './replica-grid.tsx';
import { nameOf, toneOfState } from './replica.ts';

interface Props {
  readonly reply: WorkloadReply;
  readonly chosen: string | undefined;
  onChoose(replica: string): void;
}

/** The pod of a shuffle server that is being drained is still Running, so the drain is shown as its state. */
function withDrains(reply: WorkloadReply): WorkloadReply['replicas'] {
  const draining = new Set<string | undefined>(
    reply.type === 'shuffle' ? reply.status.drains.map(({ pod }) => pod) : [],
  );
  return reply.replicas.map((each) =>
    each.state === 'Running' && draining.has(each.pod) ? { ...each, state: 'Draining' } : each,
  );
}

export function Replicas({ reply, chosen, onChoose }: Props): VNode {
  const { type, status } = reply;
  const replicas = useMemo(() => withDrains(reply), [reply]);
  const states = [...new Set(replicas.map(({ state }) => state))].sort();
  const legend = states.map((state) => {
    const members = replicas.filter((each) => each.state === state).map(nameOf);
    const next = members[(members.indexOf(chosen ?? '') + 1) % members.length] ?? '';
    return (
      <button
        key={state}
        class="legend"
        title="Choose the next replica in this state"
        onClick={() => onChoose(next)}
      >
        <span class={`cell ${toneOfState(state)}`} aria-hidden="true" />
        {state} <b>{count(members.length)}</b>
      </button>
    );
  });
  return (
    <Card title={type === 'job' ? 'Ranks' : 'Servers'} aside={legend}>
      {replicas.length > 0 ? (
        <ReplicaGrid replicas={replicas} chosen={chosen} onChoose={onChoose} />
      ) : (
        <p class="muted">
          No pods can be shown. By the status, these are ready:{' '}
          {status.replicas.map(({ type, ready = '?', wanted }) => `${type} ${ready}/${wanted}`).join(', ')}.
        </p>
      )}
    </Card>
  );
}
