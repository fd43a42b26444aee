import {
  type AppliedDefault,
  JOB_DEFAULT_KEYS,
  readJobDefaults,
  trainingKinds,
  TrainJob,
} from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import type { Installation, OperatorDefaults } from './installation.ts';
import type { RuntimeAnnotations } from './runtimes.ts';

export interface NamespaceAnnotations {
  readonly name: string;
  readonly annotations: Readonly<Record<string, string>> | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
}

interface SourcedValue extends Pick<AppliedDefault, 'value' | 'source'> {
  /** The installation's value, which this one replaces. */
  readonly overrides?: string | undefined;
  /** Why no job gets it, if none does. */
  readonly unusedBecause?: string | undefined;
}

export interface ListedDefault extends SourcedValue {
  readonly namespace: string;
  readonly key: string;
  /** The kinds of job that get it, if its operators do not run them all. */
  readonly kinds: readonly string[] | undefined;
  /** For the source `runtime`: the runtime whose TrainJobs get it, in place of the namespace's or the installation's. */
  readonly runtime?: string;
}

export interface DefaultProblem {
  /** Such as `Namespace vision` or `Deployment muster-system/muster-training-operator`. */
  readonly object: string;
  /** It names the key and the accepted forms. */
  readonly message: string;
}

/** What `defaults -o json` prints. */
export interface DefaultsReport {
  readonly defaults: readonly ListedDefault[];
  readonly problems: readonly DefaultProblem[];
  readonly unseen: readonly Unreadable[];
}

type Operator = Pick<OperatorDefaults, 'kinds' | 'values'> & {
  readonly ignoresNamespace?: string | undefined;
};

const ALL_KINDS = trainingKinds.map(({ kind }) => kind);

export function defaultsReport(
  namespaces: readonly NamespaceAnnotations[],
  installation: Installation,
  runtimes: readonly RuntimeAnnotations[] = [],
): DefaultsReport {
  const read = namespaces.map(({ name, annotations }) => ({ name, ...readJobDefaults(annotations) }));
  const ofOperators = installation.operators.flatMap(({ deployment, namespace, problem }) =>
    problem && read.some(({ name }) => (namespace ?? name) === name)
      ? [{ object: `Deployment ${deployment}`, message: problem }]
      : [],
  );
  const ofNamespaces = read.flatMap(({ name, problems }) =>
    problems.map(({ path, message }) => ({ object: `Namespace ${name}`, message: `${path} ${message}` })),
  );
  const ofRuntimes = runtimes.map((each) => ({ ...each, ...readJobDefaults(each.annotations) }));
  return {
    defaults: read.flatMap(({ name, values }) => [
      ...defaultsIn(name, values, operatorsOf(name, installation)),
      ...ofRuntimes
        .filter(({ namespace = name }) => namespace === name)
        .flatMap((each) => runtimeDefaults(name, each.title, each.values)),
    ]),
    problems: [
      ...ofOperators,
      ...ofNamespaces,
      ...ofRuntimes.flatMap(({ title, problems }) =>
        problems.map(({ path, message }) => ({ object: title, message: `${path} ${message}` })),
      ),
    ],
    unseen: installation.unseen,
  };
}

function runtimeDefaults(
  namespace: string,
  runtime: string,
  values: Readonly<Record<string, string>>,
): ListedDefault[] {
  return Object.entries(values).map(([key, value]) => ({
    namespace,
    key,
    value,
    source: 'runtime',
    runtime,
    kinds: [TrainJob.kind],
  }));
}

function operatorsOf(name: string, { operators, unseen }: Installation): Operator[] {
  const watching = operators.filter(({ namespace = name }) => namespace === name);
  if (watching.length === 0) {
    const ignoresNamespace = unseen.length > 0 ? undefined : 'no operator watches this namespace';
    return [{ kinds: ALL_KINDS, values: {}, ignoresNamespace }];
  }
  return watching.map((each) => ({
    ...each,
    ignoresNamespace: each.readsNamespaces ? undefined : 'the operator has --namespace-defaults=false',
  }));
}

/** With a Deployment for each kind, several operators give the same defaults. Each is listed once. */
function defaultsIn(
  namespace: string,
  own: Readonly<Record<string, string>>,
  operators: readonly Operator[],
): ListedDefault[] {
  const distinct = new Map<string, ListedDefault & { readonly kinds: readonly string[] }>();
  for (const key of JOB_DEFAULT_KEYS) {
    for (const operator of operators) {
      for (const each of valuesOf(own[key], operator.values[key], operator.ignoresNamespace)) {
        const id = JSON.stringify([key, each]);
        const kinds = [...new Set([...(distinct.get(id)?.kinds ?? []), ...operator.kinds])];
        distinct.set(id, { namespace, key, ...each, kinds });
      }
    }
  }
  const all = [...ALL_KINDS, ...operators.flatMap(({ kinds }) => kinds)];
  return [...distinct.values()].map((each) => ({
    ...each,
    kinds: all.every((kind) => each.kinds.includes(kind)) ? undefined : each.kinds,
  }));
}

function valuesOf(
  own: string | undefined,
  installed: string | undefined,
  unusedBecause: string | undefined,
): SourcedValue[] {
  if (own !== undefined && !unusedBecause) return [{ value: own, source: 'namespace', overrides: installed }];
  const values: SourcedValue[] = [];
  if (installed !== undefined) values.push({ value: installed, source: 'installation' });
  if (own !== undefined) values.push({ value: own, source: 'namespace', unusedBecause });
  return values;
}
