import type { Controller } from '@muster/controller-runtime';
import {
  MANAGED_BY_OPERATOR,
  RECORD_ANNOTATION,
  RemoteShuffleService,
  type RunPolicy,
} from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import { shuffleController } from '@muster/rss-controller';
import { frameworks, type Settings, trainingJobControllers } from '@muster/training-job-controller';
import { isFields, merged } from '../json.ts';
import type { Problem } from '../problem.ts';
import type { Manifest } from '../read/parse.ts';
import { isWorkload, titleOf, validateFor } from '../validate.ts';
import { RenderError } from './memory.ts';
import { settle } from './settle.ts';

/** Stands in owner references for the uid that only an API server can give. */
export const PLACEHOLDER_UID = '00000000-0000-0000-0000-000000000000';

/** What a planner looks for beside its owner. */
const CONSULTED = ['ConfigMap', 'ServiceAccount', 'PriorityClass', 'PodGroup'];
/** Bounds one plan, so that a job too large to render is refused before it fills the memory. */
const WRITES_PER_PASS = 1000;

export interface RenderOptions {
  /** For workloads that name none. */
  readonly namespace?: string | undefined;
  readonly settings?: Partial<Settings>;
}

export interface Rendering {
  /** None if any problem is an error. */
  readonly objects: readonly KubeObject[];
  readonly problems: readonly Problem[];
}

type Owner = Stored<KubeObject> & { readonly spec?: { runPolicy?: RunPolicy; configMapName?: string } };

/** What the controllers would create for each workload in turn, so that only one's objects are in memory. */
export function* renderManifests(
  manifests: readonly Manifest[],
  { namespace = 'default', settings }: RenderOptions = {},
): Generator<Rendering> {
  const controllers: Controller[] = [
    ...trainingJobControllers(frameworks, { ...settings, writesPerPass: WRITES_PER_PASS }),
    shuffleController(),
  ];
  const consulted = manifests.map(({ object }) => object).filter(({ kind }) => CONSULTED.includes(kind));
  for (const manifest of manifests.filter(isWorkload)) {
    const problems = validateFor({ namespace, settings }, manifest);
    const controller = controllers.find(({ owners }) => owners.resource.kind === manifest.object.kind);
    if (!controller || problems.some(({ severity }) => severity === 'error')) {
      yield { objects: [], problems };
      continue;
    }
    const owner = asCreated(manifest.object, namespace);
    const existing = consulted
      .filter(
        ({ kind, metadata }) =>
          kind === 'PriorityClass' || (metadata?.namespace || namespace) === owner.metadata.namespace,
      )
      .map((object) => merged(undefined, object) as KubeObject)
      .filter(hasTextData);
    const rendering = render(controller, manifest, owner, existing);
    yield { ...rendering, problems: [...problems, ...rendering.problems] };
  }
}

function render(controller: Controller, manifest: Manifest, owner: Owner, existing: KubeObject[]): Rendering {
  const problem = (severity: Problem['severity'], message: string): Problem => ({
    ...manifest.locate(''),
    severity,
    object: titleOf(manifest),
    message,
  });
  const assumed = assumedConfigMap(owner, existing);
  try {
    const { objects, standing } = settle(controller, owner, [...existing, ...assumed]);
    const notes = [
      ...assumed.map(
        ({ metadata }) =>
          `ConfigMap ${metadata?.name} is not in these files, so it is taken to exist with no settings`,
      ),
      ...whyIdle(owner),
      ...standing.map(({ message }) => message),
    ];
    return { objects, problems: notes.map((note) => problem('warning', note)) };
  } catch (error) {
    if (!(error instanceof RenderError)) throw error;
    return { objects: [], problems: [problem('error', error.message)] };
  }
}

/** As an API server would store it: without nulls, and without the past that `kubectl get -o yaml` saves. */
function asCreated(object: KubeObject, fallbackNamespace: string): Owner {
  const { name, generateName = '', namespace, uid } = object.metadata ?? {};
  return merged(merged(undefined, object), {
    status: null,
    metadata: {
      name: name || `${generateName.slice(0, 58)}xxxxx`,
      namespace: namespace || fallbackNamespace,
      uid: uid || PLACEHOLDER_UID,
      resourceVersion: '1',
      generation: 1,
      deletionTimestamp: null,
      finalizers: null,
      annotations: { [RECORD_ANNOTATION]: null },
    },
  }) as Owner;
}

/** An API server would refuse any other, and planners rely on that. */
function hasTextData(object: KubeObject): boolean {
  const { data = {}, binaryData = {} } = object as { data?: unknown; binaryData?: unknown };
  return [data, binaryData].every(
    (map) => isFields(map) && Object.values(map).every((value) => typeof value === 'string'),
  );
}

/** A shuffle service gets no pods without its ConfigMap, which is often kept in another file. */
function assumedConfigMap({ kind, metadata, spec }: Owner, existing: readonly KubeObject[]): KubeObject[] {
  const name = spec?.configMapName;
  const isGiven = existing.some((each) => each.kind === 'ConfigMap' && each.metadata?.name === name);
  if (kind !== RemoteShuffleService.kind || isGiven) return [];
  const data = { 'coordinator.conf': '', 'server.conf': '', 'log4j2.xml': '' };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: metadata.namespace }, ...{ data } },
  ];
}

function whyIdle({ spec }: Owner): string[] {
  const { suspend, managedBy = MANAGED_BY_OPERATOR } = spec?.runPolicy ?? {};
  if (managedBy !== MANAGED_BY_OPERATOR)
    return [`it is managed by ${managedBy}, so nothing is created in this cluster`];
  return suspend ? ['it is suspended, so nothing is created until it is resumed'] : [];
}
