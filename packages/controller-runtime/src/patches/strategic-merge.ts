import { isJsonObject } from './json.ts';

type Identify = (item: unknown) => unknown;

const by =
  (key: string): Identify =>
  (item) =>
    isJsonObject(item) ? item[key] : undefined;

/**
 * The lists that Kubernetes merges item by item, by field name, and what identifies an item of each. They are those of
 * object metadata, pod templates, Services and conditions. Any other list is replaced whole.
 */
const MERGED_LISTS = new Map<string, Identify>([
  ['ownerReferences', by('uid')],
  ['finalizers', (item) => item],
  ['conditions', by('type')],
  ['containers', by('name')],
  ['initContainers', by('name')],
  ['env', by('name')],
  ['volumes', by('name')],
  ['imagePullSecrets', by('name')],
  ['resourceClaims', by('name')],
  ['schedulingGates', by('name')],
  // A container's ports have a `containerPort`, and a Service's have a `port`.
  ['ports', (item) => by('containerPort')(item) ?? by('port')(item)],
  ['volumeMounts', by('mountPath')],
  ['volumeDevices', by('devicePath')],
  ['hostAliases', by('ip')],
  ['topologySpreadConstraints', by('topologyKey')],
]);

/**
 * Applies a strategic merge patch as the API server would, except that new items of a list go last. The only
 * directive it knows is `$patch`. `field` is the name under which `target` lies in its parent.
 */
export function applyStrategicPatch(target: unknown, patch: unknown, field = ''): unknown {
  if (Array.isArray(patch))
    return mergeList(Array.isArray(target) ? target : [], patch, MERGED_LISTS.get(field));
  if (!isJsonObject(patch)) return patch ?? undefined;
  const { $patch: directive, ...changes } = patch;
  if (directive === 'delete') return undefined;
  // A Map, because assigning a user's `__proto__` key to an object would change its prototype.
  const merged = new Map(isJsonObject(target) && directive !== 'replace' ? Object.entries(target) : []);
  for (const [key, change] of Object.entries(changes))
    if (change !== undefined) merged.set(key, applyStrategicPatch(merged.get(key), change, key));
  return Object.fromEntries([...merged].filter(([, value]) => value !== undefined));
}

function mergeList(target: readonly unknown[], patch: readonly unknown[], identify?: Identify): unknown[] {
  const merged = identify === undefined || patch.some(isReplaceDirective) ? [] : [...target];
  const existing = merged.map((item) => identify?.(item));
  for (const item of patch.filter((each) => !isReplaceDirective(each))) {
    const identity = identify?.(item);
    const index = identity === undefined ? -1 : existing.indexOf(identity);
    if (index < 0) merged.push(applyStrategicPatch(undefined, item));
    else merged[index] = applyStrategicPatch(merged[index], item);
  }
  return merged.filter((item) => item !== undefined);
}

/** The item `{$patch: replace}` means that the patch's other items replace the whole list. */
function isReplaceDirective(item: unknown): boolean {
  return isJsonObject(item) && item['$patch'] === 'replace' && Object.keys(item).length === 1;
}
