import * as z from 'zod';

/** A shuffle server as a coordinator lists it. */
export interface Registration {
  readonly id: string;
  readonly ip: string;
  readonly port: number;
  /** Its last heartbeat, in milliseconds since the epoch on the coordinator's clock. */
  readonly heartbeatAt: number;
  /** When its process started, on its own node's clock. Uniffle reports this from release 0.10. */
  readonly startedAt: number | undefined;
  readonly status: string;
  /** Its number of applications at its last heartbeat. Uniffle reports this from release 0.10. */
  readonly applications?: number | undefined;
}

/** An application as a coordinator lists it, from Uniffle 0.9. */
export interface ApplicationInfo {
  readonly id: string;
  readonly user: string | undefined;
  /** When it last registered a shuffle. Uniffle reports this from release 0.10. */
  readonly registeredAt: number | undefined;
}

/**
 * A list whose check ends at the first bad item. `z.array` builds an error for each one, so a reply of a few megabytes
 * could take gigabytes, and end the process that serves every other RemoteShuffleService.
 */
function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.custom<T[]>((list) => Array.isArray(list) && list.every((each) => item.safeParse(each).success));
}

const metrics = z.object({ metrics: listOf(z.looseObject({ name: z.unknown() })) });
const amounts = listOf(z.number().min(0));
const envelope = <T>(data: z.ZodType<T>) => z.object({ code: z.literal(0), data });
const pairs = envelope(listOf(z.object({ argumentKey: z.string(), argumentValue: z.string().nullish() })));

// Release 0.9 lists each line of the exclude file as a node that has little more than an id.
const nodes = envelope(
  listOf(
    z.object({
      // An id may be written to the exclude file, where it must be exactly one line and not a comment.
      id: z.string().regex(/^[^\s#]\S{0,199}$/),
      ip: z.string().nullish(),
      grpcPort: z.number().nullish(),
      timestamp: z.number().nullish(),
      startTime: z.number().nullish(),
      status: z.string().nullish(),
      displayMetrics: z.unknown().optional(),
    }),
  ),
);

const labelledSample = z.object({ labelNames: z.array(z.unknown()), labelValues: z.array(z.unknown()) });
const applications = envelope(
  listOf(
    z.object({ appId: z.string(), userName: z.string().nullish(), registrationTime: z.number().nullish() }),
  ),
);

const userTotals = envelope(listOf(z.object({ userName: z.string(), appNum: z.number() })));

/** The path at which a coordinator or a shuffle server gives just these metrics. */
export const metricsPath = (...names: string[]): string =>
  `/metrics/server?${names.map((name) => `name%5B%5D=${name}`).join('&')}`;

const samplesNamed = (json: unknown, name: string) =>
  metrics.safeParse(json).data?.metrics.filter((each) => each.name === name) ?? [];

/** The sum of a metric's samples. With no sample, or with one that is not a count, the sum is unknown and not zero. */
export function sampleOf(json: unknown, name: string): number | undefined {
  const samples = samplesNamed(json, name);
  const values = amounts.safeParse(samples.map(({ value }) => value)).data;
  const sum = values?.length ? values.reduce((a, b) => a + b) : undefined;
  return Number.isFinite(sum) ? sum : undefined;
}

export function registrationsOf(json: unknown): Registration[] | undefined {
  return nodes
    .safeParse(json)
    .data?.data.map(({ id, ip, grpcPort, timestamp, startTime, status, displayMetrics }) => ({
      id,
      ip: ip ?? '',
      port: grpcPort ?? 0,
      heartbeatAt: timestamp ?? 0,
      startedAt: startTime && startTime > 0 ? startTime : undefined,
      status: status ?? '',
      applications: applicationsIn(displayMetrics),
    }));
}

/** Users choose what `displayMetrics` holds, so anything unexpected in it is ignored. By default it is `{app: "2.0", …}`. */
function applicationsIn(displayMetrics: unknown): number | undefined {
  const text = (displayMetrics as { readonly app?: unknown } | null | undefined)?.app;
  return typeof text === 'string' && /^\d{1,9}(\.0)?$/.test(text) ? Number(text) : undefined;
}

/** The values of one label, over all of a metric's samples. */
export function labelValuesOf(json: unknown, name: string, label: string): string[] {
  const samples = samplesNamed(json, name);
  const values = listOf(labelledSample)
    .safeParse(samples)
    .data?.map(({ labelNames, labelValues }) => labelValues[labelNames.indexOf(label)]);
  return [...new Set(values?.filter((value) => typeof value === 'string'))];
}

export function applicationInfosOf(json: unknown): ApplicationInfo[] {
  return (applications.safeParse(json).data?.data ?? []).map(({ appId, userName, registrationTime }) => ({
    id: appId,
    user: userName ?? undefined,
    registeredAt: registrationTime ?? undefined,
  }));
}

/** The user who has all of a coordinator's applications, of which there are `count`, if one does. */
export function soleUserOf(json: unknown, count: number): string | undefined {
  const [first, ...others] = userTotals.safeParse(json).data?.data.filter(({ appNum }) => appNum > 0) ?? [];
  return first?.appNum === count && others.length === 0 ? first.userName : undefined;
}

/** The settings that a process read from its configuration file at start-up. Defaults are not listed. */
export function settingsOf(json: unknown): ReadonlyMap<string, string> | undefined {
  const listed = pairs.safeParse(json).data?.data;
  return (
    listed && new Map(listed.map(({ argumentKey, argumentValue }) => [argumentKey, argumentValue ?? '']))
  );
}
