import { SERVER_NAME_PREFIX, type ShuffleService } from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import type { Event, Node, Pod } from '@muster/kubernetes-api/core/v1';
import { isLabelValue } from '@muster/labels';
import { diagnose, diagnoseJob } from '../diagnose.ts';
import type { Evidence, JobEvidence, PodGroupOrWorkload, ShuffleEvidence, Unreadable } from '../evidence.ts';
import { unexplainedCrashes } from '../gather/logs.ts';
import { type ContestedName, needsOf, suspectNodes } from '../gather/needs.ts';
import { SHUFFLE_LEASE } from '../gather/resources.ts';
import { coordinatorApps, isPresent } from '../gather/shuffle-service.ts';
import { factsOf } from '../job/facts.ts';
import { isPodOf, launcherJobName } from '../mpi/launcher-pods.ts';
import { awaitsOperator } from '../shuffle/rules.ts';
import { type BriefDiagnosis, briefOf } from './brief-diagnosis.ts';
import type { ListSource, SharedLists } from './shared-lists.ts';
import {
  coordinatorPods,
  JOB_PODS,
  JOB_SETS,
  leasesNamed,
  namespaced,
  NODES,
  POD_GROUP_LISTS,
  QUOTAS,
  SERVER_PODS,
  TRAINJOB_POD_LIST,
  WARNINGS,
  WORKLOAD_LISTS,
} from './sources.ts';

export type WorkloadObject =
  Pick<JobEvidence, 'kind' | 'job' | 'trainJob'> | Pick<ShuffleEvidence, 'service'>;

/** What the shared lists say of one workload, and what only a request of its own could add. */
export interface ListedEvidence {
  readonly evidence: Evidence;
  readonly diagnosis: BriefDiagnosis;
  readonly contestedName?: ContestedName | undefined;
  /** A container has crashed, and the record does not have its error. */
  readonly hasUnexplainedCrash?: boolean;
  /** What the operator itself would notice: replicas that are all silent, or also ones that only repeat themselves. */
  readonly stallDetection?: 'silence' | 'progress' | undefined;
}

/** The counterpart of `gatherJob` and `gatherShuffleService` that makes no request for one workload alone. */
export async function gatherFromLists(
  lists: SharedLists,
  workload: WorkloadObject,
  now: number,
): Promise<ListedEvidence> {
  const reader = new ListReader(lists);
  if ('job' in workload) return gatherJob(reader, workload, now);
  const evidence = await gatherShuffleService(reader, workload.service);
  return { evidence, diagnosis: briefOf(diagnose(evidence, now)) };
}

async function gatherJob(
  reader: ListReader,
  { kind, job, trainJob }: Pick<JobEvidence, 'kind' | 'job' | 'trainJob'>,
  now: number,
): Promise<ListedEvidence> {
  const { name, namespace, uid } = job.metadata;
  const [labelled, warnings = []] = await Promise.all([
    reader.find(trainJob ? TRAINJOB_POD_LIST : JOB_PODS, namespaced(namespace, name)),
    reader.find(WARNINGS, uid),
  ]);
  const pods = labelled?.filter((pod) => isPodOf(kind, job, pod));
  const basics = { kind, job, trainJob, pods, hasTrimmedPods: true, events: warnings };
  const known = factsOf(basics, now);
  const needs = needsOf(known);
  const [{ events, nodes }, workload, podGroup, quotas, leases, launcherEvents, jobSets] = await Promise.all([
    reader.podWarningsAndNodes(known.condition('Succeeded') ? [] : pods),
    needs.workload ? reader.first(WORKLOAD_LISTS, uid) : undefined,
    needs.podGroup ? reader.first(POD_GROUP_LISTS, namespaced(namespace, name)) : undefined,
    needs.quotas ? reader.find(QUOTAS, namespaced(namespace)) : undefined,
    needs.lease ? reader.find(leasesNamed(needs.lease), '') : undefined,
    needs.launcherEvents ? reader.find(WARNINGS, namespaced(namespace, launcherJobName(name))) : undefined,
    needs.jobSet ? reader.find(JOB_SETS, namespaced(namespace, name)) : undefined,
  ]);
  const unseen = [...(trainJob?.unseen ?? []), ...reader.unreadable];
  const found = { workload, podGroup, quotas, leases, launcherEvents, jobSet: jobSets?.[0], unseen };
  const evidence = { ...basics, ...found, nodes, events: [...warnings, ...events] };
  // Of what was found, only these change what `factsOf` derives, and most jobs have neither.
  const facts = events.length + nodes.length > 0 ? factsOf(evidence, now) : { ...known, ...found };
  const { stallTimeoutMs, progressText } = facts.policy;
  return {
    evidence,
    diagnosis: briefOf(diagnoseJob(facts)),
    contestedName: needs.contestedName,
    hasUnexplainedCrash: unexplainedCrashes(facts).length > 0,
    stallDetection: stallTimeoutMs === undefined ? undefined : progressText ? 'progress' : 'silence',
  };
}

async function gatherShuffleService(
  reader: ListReader,
  service: Stored<ShuffleService>,
): Promise<ShuffleEvidence> {
  const { name, namespace, uid } = service.metadata;
  const counts = service.status?.coordinators;
  const apps = counts && counts.ready >= counts.wanted ? [] : coordinatorApps(service).filter(isLabelValue);
  const [servers, coordinators = [], leases, warnings = []] = await Promise.all([
    reader.find(SERVER_PODS, namespaced(namespace, SERVER_NAME_PREFIX + name)),
    apps.length > 0 ? reader.find(coordinatorPods(namespace, apps), '') : [],
    awaitsOperator(service) ? reader.find(leasesNamed(SHUFFLE_LEASE), '') : undefined,
    reader.find(WARNINGS, uid),
  ]);
  const pods = servers && [...coordinators, ...servers].filter(isPresent);
  const { events, nodes } = await reader.podWarningsAndNodes(pods);
  return { service, pods, leases, nodes, events: [...warnings, ...events], unseen: reader.unreadable };
}

/** Looks up one workload's objects, and notes the lists that it needed and that cannot be read. */
class ListReader {
  readonly #lists: SharedLists;
  readonly #unreadable = new Map<string, Unreadable>();

  constructor(lists: SharedLists) {
    this.#lists = lists;
  }

  get unreadable(): Unreadable[] {
    return [...this.#unreadable.values()].sort((a, b) => a.what.localeCompare(b.what));
  }

  /** In the order of their names, as the API server lists them. The order decides which pod a summary names. */
  async find<T extends KubeObject>(source: ListSource<T>, key: string): Promise<Stored<T>[] | undefined> {
    const found = await this.#lists.find(source, key);
    if (Array.isArray(found)) return found.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    this.#unreadable.set(found.what, found);
    return undefined;
  }

  async first(
    sources: readonly ListSource<PodGroupOrWorkload>[],
    key: string,
  ): Promise<PodGroupOrWorkload | undefined> {
    for (const source of sources) {
      const [found] = (await this.find(source, key)) ?? [];
      if (found) return found;
    }
    return undefined;
  }

  async podWarningsAndNodes(pods: readonly Stored<Pod>[] = []): Promise<{ events: Event[]; nodes: Node[] }> {
    const names = suspectNodes(pods);
    if (names.length === 0) return { events: [], nodes: [] };
    const [events, nodes] = await Promise.all([
      Promise.all(pods.map(({ metadata }) => this.find(WARNINGS, metadata.uid))),
      Promise.all(names.map((name) => this.find(NODES, name))),
    ]);
    return { events: events.flatMap((each) => each ?? []), nodes: nodes.flatMap((each) => each ?? []) };
  }
}
