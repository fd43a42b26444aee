import { ApiError, type Patch } from '@muster/kube-client';
import jsonPatch, { type Operation } from 'fast-json-patch';

type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** As the value would arrive over the wire. */
export const asJson = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

/** Leaves `object` as it was. Of strategic patches it knows what the controllers send. */
export function applyPatch(object: object, { type, body }: Patch): unknown {
  if (type === 'apply')
    throw new ApiError(400, 'BadRequest', 'the in-memory API server has no server-side apply');
  if (type !== 'json') return merge(object, asJson(body), type === 'strategic');
  try {
    return jsonPatch.applyPatch(object, asJson(body) as Operation[], true, false).newDocument;
  } catch (error) {
    throw new ApiError(422, 'Invalid', (error as Error).message);
  }
}

function merge(base: unknown, patch: unknown, isStrategic: boolean): unknown {
  if (!isFields(patch)) return patch;
  const isReplaced = !isFields(base) || (isStrategic && patch.$patch === 'replace');
  const merged: Record<string, unknown> = isReplaced ? {} : { ...base };
  for (const [key, change] of Object.entries(patch)) {
    if (isStrategic && key === '$patch') continue;
    if (change === null) Reflect.deleteProperty(merged, key);
    else if (isStrategic && key === 'ownerReferences')
      merged[key] = byUid(merged[key] as Fields[], change as Fields[]);
    else merged[key] = merge(merged[key], change, isStrategic);
  }
  return merged;
}

function byUid(base: readonly Fields[] | undefined, changes: readonly Fields[]): Fields[] {
  const kept = (base ?? []).filter(({ uid }) => !changes.some((change) => change.uid === uid));
  return [...kept, ...changes.filter((change) => change.$patch !== 'delete')];
}
