type Fields = Readonly<Record<string, unknown>>;

/** The lists of a pod template that Kubernetes merges, and by what. Any other is replaced whole. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['env', 'name'],
  ['volumes', 'name'],
  ['imagePullSecrets', 'name'],
  ['resourceClaims', 'name'],
  ['schedulingGates', 'name'],
  ['ports', 'containerPort'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
]);

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Applies a patch to a pod template as `kubectl patch` would, except that new items of a list go last. */
export function strategicMerge(base: unknown, patch: unknown, field = ''): unknown {
  if (Array.isArray(patch)) return mergeList(Array.isArray(base) ? base : [], patch, MERGE_KEYS.get(field));
  if (!isFields(patch)) return patch ?? undefined;
  const { $patch: directive, ...changes } = patch;
  if (directive === 'delete') return undefined;
  const merged = new Map(isFields(base) && directive !== 'replace' ? Object.entries(base) : []);
  for (const [key, change] of Object.entries(changes))
    merged.set(key, strategicMerge(merged.get(key), change, key));
  return Object.fromEntries([...merged].filter(([, value]) => value !== undefined));
}

function mergeList(base: readonly unknown[], patch: readonly unknown[], key: string | undefined): unknown[] {
  const replacesAll = (item: unknown) =>
    isFields(item) && item['$patch'] === 'replace' && Object.keys(item).length === 1;
  const merged = key === undefined || patch.some(replacesAll) ? [] : [...base];
  const identity = (item: unknown) => (key !== undefined && isFields(item) ? item[key] : undefined);
  const inherited = merged.map(identity);
  for (const item of patch.filter((each) => !replacesAll(each))) {
    const index = identity(item) === undefined ? -1 : inherited.indexOf(identity(item));
    if (index < 0) merged.push(strategicMerge(undefined, item));
    else merged[index] = strategicMerge(merged[index], item);
  }
  return merged.filter((item) => item !== undefined);
}
