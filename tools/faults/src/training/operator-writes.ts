import type { Write } from '../env/webhooks.ts';
import type { JobKind } from './jobs.ts';

/** The sorts of write that the operator makes for a job. The commonest are named twice. */
export function jobWrites({ kind, lead }: JobKind, isGang: boolean): [Write, ...Write[]] {
  const writes = (resource: string, ...verbs: Write['verb'][]): Write[] =>
    verbs.map((verb) => ({ verb, resource }));
  return [
    { verb: 'create', resource: 'pods' },
    ...writes('pods', 'create', 'create', 'delete', 'delete', 'patch'),
    ...writes(kind.plural, 'patch', 'patch'),
    ...writes(`${kind.plural}/status`, 'patch', 'patch'),
    ...(kind.hasServices ? writes('services', 'create', 'delete') : []),
    ...writes('configmaps', 'patch'),
    ...(lead === 'Launcher' ? [...writes('configmaps', 'create'), ...writes('roles', 'create')] : []),
    ...(isGang ? writes('podgroups', 'create', 'patch', 'delete') : []),
  ];
}
