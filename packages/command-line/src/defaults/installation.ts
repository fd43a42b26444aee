import { UsageError } from '@muster/controller-runtime';
import { trainingKinds, TrainJob } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import type { Deployment } from '@muster/kubernetes-api/apps/v1';
import { invocationOf } from '@muster/takeover';
import { parseJobDefaults, trainingFlags, watchedNamespace } from '@muster/training-job-controller';
import { trainJobFlags } from '@muster/trainjob-controller';
import type { Context } from '../context.ts';
import { findOperators, OPERATORS } from '../operators.ts';

/** What one Deployment of the training operator or the TrainJob operator says about defaults. */
export interface OperatorDefaults {
  /** The Deployment's `namespace/name`. */
  readonly deployment: string;
  /** The one namespace that it watches, if it does not watch all. */
  readonly namespace: string | undefined;
  readonly kinds: readonly string[];
  readonly readsNamespaces: boolean;
  readonly values: Readonly<Record<string, string>>;
  /** A bad `--job-default`, with which the operator does not start. */
  readonly problem: string | undefined;
}

export interface Installation {
  readonly operators: readonly OperatorDefaults[];
  readonly unseen: readonly Unreadable[];
}

export async function readInstallation(context: Context): Promise<Installation> {
  const find = (program: string) =>
    findOperators(context, `${OPERATORS},app.kubernetes.io/component=${program}`);
  const [training, trainJob] = await Promise.all([find('training-operator'), find('trainjob-operator')]);
  const read = [
    ...training.deployments.map((each) => operatorDefaultsOf(each, trainingInvocation)),
    ...trainJob.deployments.map((each) => operatorDefaultsOf(each, trainJobInvocation)),
  ];
  const whyNone = read.length === 0 && training.whyNone;
  return {
    operators: read.filter((each) => 'values' in each),
    unseen: whyNone
      ? [{ what: "the installation's defaults", why: whyNone }]
      : read.filter((each) => 'why' in each),
  };
}

interface Invocation extends Pick<OperatorDefaults, 'namespace' | 'kinds'> {
  readonly flags: {
    readonly 'job-default'?: readonly string[] | undefined;
    readonly 'namespace-defaults': boolean;
  };
}

function trainingInvocation(object: Stored<Deployment>): Invocation {
  const { flags, env } = invocationOf(object, 'training-operator', trainingFlags);
  const kinds = flags['enable-scheme'] ?? trainingKinds.map(({ kind }) => kind);
  return { flags, namespace: watchedNamespace(flags, env), kinds };
}

function trainJobInvocation(object: Stored<Deployment>): Invocation {
  const { flags } = invocationOf(object, 'trainjob-operator', trainJobFlags);
  return { flags, namespace: flags.namespace || undefined, kinds: [TrainJob.kind] };
}

function operatorDefaultsOf(
  object: Stored<Deployment>,
  read: (object: Stored<Deployment>) => Invocation,
): OperatorDefaults | Unreadable {
  const deployment = `${object.metadata.namespace}/${object.metadata.name}`;
  const invocation = orUsageError(() => read(object));
  if (invocation instanceof UsageError)
    return {
      what: `the defaults of ${deployment}`,
      why: `${invocation.message}; use the plugin of its version`,
    };
  const { flags, namespace, kinds } = invocation;
  const values = orUsageError(() => parseJobDefaults(flags['job-default']));
  return {
    deployment,
    namespace,
    kinds,
    readsNamespaces: flags['namespace-defaults'],
    ...(values instanceof UsageError
      ? { values: {}, problem: values.message }
      : { values, problem: undefined }),
  };
}

function orUsageError<T>(read: () => T): T | UsageError {
  try {
    return read();
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
