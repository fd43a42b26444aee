import { isIPv6 } from 'node:net';
import { UsageError } from '../flags/usage-error.ts';

export interface BindAddress {
  /** Every interface when undefined. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Reads an address as Go's `net.Listen` does. `0`, or nothing at all, means that it is turned off. */
export function parseBindAddress(text: string, flagName: string): BindAddress | undefined {
  if (text === '0' || text === '') return undefined;
  const [, ipv6, host, port] = /^(?:\[(.+)\]|([\w.-]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535 || (ipv6 !== undefined && !isIPv6(ipv6))) {
    throw new UsageError(
      `--${flagName} must be [host]:port, such as :8080, 127.0.0.1:8080 or [::1]:8080, or 0 for none,` +
        ` not ${JSON.stringify(text)}`,
    );
  }
  return { host: ipv6 ?? (host || undefined), port: Number(port) };
}

export function formatBindAddress({ host = '', port }: BindAddress): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
