import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { CHART } from './helm.ts';
import { valuesSchema } from './values.ts';

interface Schema {
  readonly description?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
}

function rows({ description, properties = {} }: Schema, value: unknown, path: readonly string[]): string[] {
  if (description) return [`| \`${path.join('.')}\` | \`${JSON.stringify(value)}\` | ${description} |`];
  return Object.entries(properties).flatMap(([key, inner]) =>
    rows(inner, (value as Record<string, unknown>)[key], [...path, key]),
  );
}

/** Every key, with its default and its meaning, as Markdown. */
export function valuesPage(): string {
  const defaults: unknown = parse(readFileSync(join(CHART, 'values.yaml'), 'utf8'));
  const table = ['| Key | Default | Meaning |', '| --- | --- | --- |', ...rows(valuesSchema(), defaults, [])];
  return `# The chart's values\n\nSee also [operations](../../docs/operations.md).\n\n${table.join('\n')}\n`;
}
