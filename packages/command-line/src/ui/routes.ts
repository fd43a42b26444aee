import { kindNamed } from '../cluster/kinds.ts';
import type { Context } from '../context.ts';
import { fleetReport } from '../fleet/fleet-report.ts';
import type { Fleet, FleetEntry } from '../fleet/fleet.ts';
import { usageReport } from '../report/usage.ts';
import { type Body, jsonBody } from './body.ts';
import { parseQuery } from './query.ts';
import { readLog } from './read-log.ts';
import { readWorkload, type WorkloadRead } from './read-workload.ts';
import { Refusal } from './refusal.ts';
import type { ConnectionReply, Replies } from './replies.ts';
import type { Route } from './server.ts';
import { SharedReads } from './shared-reads.ts';

const WORKLOAD = ['namespace', 'kind', 'name'] as const;

/**
 * The page asks again every second or two. The fleet and its usage come from `latest`, and cost the API server nothing.
 * A workload and a log are read only while a tab asks for them.
 */
export function createRoutes(context: Context, latest: () => Fleet): Record<keyof Replies, Route> {
  const { clock } = context;
  const fleets = new SharedReads<Body>(clock, { minMs: 1000, maxMs: 30_000 });
  const usages = new SharedReads<Body>(clock, { minMs: 3000, maxMs: 10_000 });
  const workloads = new SharedReads<WorkloadRead & { body: Body }>(clock, { minMs: 2000, maxMs: 15_000 });
  const logs = new SharedReads<Body>(clock, { minMs: 1500, maxMs: 1500 });

  /** Names are only compared with those in the fleet, so none reaches the API server unless it came from there. */
  function find({ namespace, kind, name }: Record<(typeof WORKLOAD)[number], string>): FleetEntry {
    const fleet = latest();
    // With no API server, a diagnosis would be made from no pods at all.
    if (fleet.connectionProblem) throw new Refusal(503, 'The API server cannot be reached.');
    if (fleet.namespace !== undefined && fleet.namespace !== namespace)
      throw new Refusal(
        403,
        `This page shows only namespace ${fleet.namespace}. For another, run kubectl muster ui -n ${namespace}.`,
      );
    const { kind: wanted, plural } = kindNamed(kind);
    if (fleet.unseen.some(({ what }) => what === plural))
      throw new Refusal(403, `You may not list ${plural}.`);
    const entry = fleet.entries.find(
      ({ summary }) => summary.name === name && summary.namespace === namespace && summary.kind === wanted,
    );
    if (!entry) throw new Refusal(404, `There is no ${wanted} named ${name} in namespace ${namespace}.`);
    return entry;
  }

  const read = (entry: FleetEntry) =>
    workloads.get(entry.workload.object.metadata.uid, entry, async () => {
      const result = await readWorkload(context, entry.workload);
      return { ...result, body: jsonBody(result.reply) };
    });

  const ofFleet =
    (reads: SharedReads<Body>, report: (fleet: Fleet) => unknown): Route =>
    (query) => {
      parseQuery(query);
      const fleet = latest();
      return reads.get('', fleet, async () => jsonBody(report(fleet)));
    };

  return {
    '/api/connection': (query) => {
      parseQuery(query);
      const { namespace, connectionProblem: problem } = latest();
      const { client, options } = context;
      return jsonBody({
        server: client.server,
        namespace,
        as: options.as,
        problem,
      } satisfies ConnectionReply);
    },
    '/api/fleet': ofFleet(fleets, (fleet) => fleetReport(fleet, context.now())),
    '/api/usage': ofFleet(usages, ({ entries, unseen }) =>
      usageReport(
        entries.map(({ workload }) => workload),
        context.now(),
        unseen,
      ),
    ),
    '/api/workload': async (query) => (await read(find(parseQuery(query, WORKLOAD)))).body,
    '/api/log': (query) => {
      const asked = parseQuery(query, [...WORKLOAD, 'replica'], ['attempt', 'container', 'previous']);
      const entry = find(asked);
      const { replica, attempt, container, previous } = asked;
      const key = [entry.workload.object.metadata.uid, replica, attempt, container, previous].join('/');
      return logs.get(key, undefined, async () => jsonBody(await readLog(context, await read(entry), asked)));
    },
  };
}
