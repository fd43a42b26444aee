import { ApiError, type KubeObject, type Selection } from '@muster/kube-client';

type Test = (object: KubeObject) => boolean;

/** Whether an object is among those that a list or a watch asks for. */
export function selects({ namespace, labelSelector, fieldSelector }: Selection): Test {
  const tests = [
    ...(labelSelector?.split(/,(?![^(]*\))/).map(labelTest) ?? []),
    ...(fieldSelector?.split(',').map(fieldTest) ?? []),
  ];
  return (object) =>
    (namespace === undefined || object.metadata?.namespace === namespace) &&
    tests.every((test) => test(object));
}

function labelTest(term: string): Test {
  const [, key, one, several] = /^([\w./-]+)(?:=([\w.-]*)| in \((.*)\))?$/.exec(term) ?? [];
  if (key === undefined)
    throw new ApiError(400, 'BadRequest', `the in-memory API server cannot select by ${term}`);
  const values = (one ?? several)?.split(',');
  return ({ metadata }) => {
    const value = metadata?.labels?.[key];
    return value !== undefined && (values?.includes(value) ?? true);
  };
}

function fieldTest(term: string): Test {
  const [path = '', wanted] = term.split('=');
  return (object) =>
    path
      .split('.')
      .reduce<unknown>((at, key) => (at as Record<string, unknown> | undefined)?.[key], object) === wanted;
}
