import type { RequestOptions } from './client.ts';
import type { Requester } from './transport/requester.ts';
import { malformedResponse, parseObject } from './transport/responses.ts';

/** What the API server answers at `/version`. */
export interface ServerVersion {
  /** Such as `v1.34.1`. */
  readonly gitVersion: string;
  readonly major?: string;
  readonly minor?: string;
  readonly platform?: string;
}

export async function serverVersion(requester: Requester, options?: RequestOptions): Promise<ServerVersion> {
  const what = "get the API server's version";
  const request = { what, method: 'GET', resource: 'discovery', path: '/version', idempotent: true } as const;
  const { gitVersion, ...rest }: Partial<ServerVersion> = parseObject(
    what,
    await requester.fetch(request, options),
  );
  if (typeof gitVersion !== 'string') throw malformedResponse(what, 'is not a version');
  return { gitVersion, ...rest };
}
