// Compares a pod with what a template states. Whatever the pod has beyond that is ignored, because the API server's
// defaults, the operator and mutating webhooks all add to a pod. So a field that was removed from the template is missed.

import type { Stored } from '@muster/kube-client';
import { parseQuantity } from '@muster/kubernetes-api';
import type { Container, Pod, PodSpec } from '@muster/kubernetes-api/core/v1';
import { LabelKey, MPI_OPERATOR_NAME, replicaTypeOf } from '@muster/labels';
import { lines } from '../text.ts';

/** The operator overrides these, or another controller changes them in a pod that exists. */
const OVERRIDDEN = ['restartPolicy', 'hostname', 'subdomain', 'schedulingGates', 'activeDeadlineSeconds'];
const OVERRIDDEN_IN_LAUNCHER = ['serviceAccountName', 'serviceAccount'];
const OVERRIDDEN_IN_MPI_V2BETA1 = ['dnsPolicy', 'schedulerName'];
/** The API server rewrites the quantities under these keys, as `0.5` to `500m`. */
const QUANTITIES = ['resources', 'overhead', 'sizeLimit', 'divisor'];

/** The names of the fields in which the pod does not have what the template states, such as `image` or `env LR`. */
export function templateDifferences(template: PodSpec, pod: Stored<Pod>): string[] {
  const { containers = [], initContainers = [], ...rest } = template;
  const actual = [...(pod.spec?.containers ?? []), ...(pod.spec?.initContainers ?? [])];
  const ignored = [
    ...OVERRIDDEN,
    ...(pod.metadata.labels?.[LabelKey.operatorName] === MPI_OPERATOR_NAME
      ? OVERRIDDEN_IN_MPI_V2BETA1
      : replicaTypeOf(pod) === 'launcher'
        ? OVERRIDDEN_IN_LAUNCHER
        : []),
  ];
  const inContainers = [...containers, ...initContainers].flatMap((stated) => {
    const container = actual.find(({ name }) => name === stated.name);
    return container ? containerDifferences(stated, container) : [`container ${stated.name}`];
  });
  const inPod = differingKeys(rest, pod.spec ?? {}).filter((key) => !ignored.includes(key));
  return [...new Set([...inContainers, ...inPod])];
}

function containerDifferences(stated: Container, actual: Container): string[] {
  const { image, command, args, env = [], imagePullPolicy, ...rest } = stated;
  return lines(
    image && !isSameImage(image, actual.image ?? '') && 'image',
    !isSameCommand(stated, actual) && 'command',
    ...env.map((variable) => !isStatedIn([variable], actual.env) && `env ${variable.name}`),
    // The admission plugin AlwaysPullImages sets this in every pod.
    imagePullPolicy &&
      ![imagePullPolicy, 'Always'].includes(actual.imagePullPolicy ?? '') &&
      'imagePullPolicy',
    ...differingKeys(rest, actual),
  );
}

/** Webhooks send an image to a mirror by changing its registry, and pin it by adding a digest or replacing its tag with one. */
function isSameImage(stated: string, actual: string): boolean {
  const [wanted, found] = [parseImage(stated), parseImage(actual)];
  if (!`/${found.path}`.endsWith(`/${wanted.path}`)) return false;
  if (wanted.digest) return wanted.digest === found.digest;
  return (!!found.digest && !found.tag) || (wanted.tag ?? 'latest') === (found.tag ?? 'latest');
}

function parseImage(image: string): { path: string; tag: string | undefined; digest: string | undefined } {
  const [name = '', digest] = image.split('@');
  const parts = name.split('/');
  const hasRegistry = parts.length > 1 && /[.:]|^localhost$/.test(parts[0] ?? '');
  const [path = '', tag] = parts.slice(Number(hasRegistry)).join('/').split(':');
  return { path, tag, digest };
}

/** Webhooks put a wrapper before the command, and the operator gives a command to an MPI worker that has none. */
function isSameCommand(stated: Container, actual: Container): boolean {
  if (!stated.command?.length && actual.command?.length) return true;
  const wordsOf = ({ command = [], args = [] }: Container): string[] => [...command, ...args];
  const [wanted, found] = [wordsOf(stated), wordsOf(actual)];
  return wanted.every((word, at) => word === found[found.length - wanted.length + at]);
}

function differingKeys(stated: object, actual: object, isQuantity = false): string[] {
  return Object.entries(stated)
    .filter(([key, value]) => {
      const found = (actual as Record<string, unknown>)[key];
      return !isStatedIn(value, found, isQuantity || QUANTITIES.includes(key));
    })
    .map(([key]) => key);
}

function isStatedIn(stated: unknown, actual: unknown, isQuantity = false): boolean {
  if (stated === null || stated === undefined) return true;
  if (Array.isArray(stated))
    return stated.every((item) => Array.isArray(actual) && actual.some((each) => isStatedIn(item, each)));
  if (typeof stated === 'object') return differingKeys(stated, Object(actual ?? {}), isQuantity).length === 0;
  // The API server leaves out most fields that are false, zero or empty.
  if (actual === undefined) return !stated;
  const amount = isQuantity ? parseQuantity(String(stated))?.nanos : undefined;
  return amount === undefined ? stated === actual : amount === parseQuantity(String(actual))?.nanos;
}
