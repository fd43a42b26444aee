// The ends of a job's failed logs are kept in one ConfigMap, which the job owns. The operator writes it and the command
// line reads it. Each value is plain text, in which every line begins with its time in RFC 3339 and a space.

/** The logs of the first attempt are kept, and those of this many of the latest. */
export const RECENT_ATTEMPTS_KEPT = 4;

/** Whose log a value is. */
export interface KeptLogRef {
  readonly attempt: number;
  /** The replica type, in lower case. */
  readonly type: string;
  readonly index: number;
}

/** The uid keeps it apart from the user's own ConfigMaps, and from those of another job with the same name. */
export function keptLogsName({ name, uid }: { readonly name: string; readonly uid: string }): string {
  return `${name}-logs-${uid.slice(0, 8)}`;
}

export function keptLogKey({ attempt, type, index }: KeptLogRef): string {
  return `attempt-${attempt}.${type}-${index}.log`;
}

/** Anyone who may edit the ConfigMap may have added keys. For those it gives `undefined`. */
export function parseKeptLogKey(key: string): KeptLogRef | undefined {
  const [, attempt, type, index] = /^attempt-(\d{1,10})\.([a-z][a-z\d-]*)-(\d{1,10})\.log$/.exec(key) ?? [];
  return type === undefined ? undefined : { attempt: Number(attempt), type, index: Number(index) };
}
