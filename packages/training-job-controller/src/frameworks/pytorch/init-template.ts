import type { Container } from '@muster/kubernetes-api/core/v1';
import { isPair, parseDocument, visit } from 'yaml';
import type { Settings } from '../../settings.ts';

export class InitTemplateError extends Error {
  override readonly name = 'InitTemplateError';
}

// As in Go's templates, a dash beside the braces removes the white space on that side.
const ACTION = /(?:\s*\{\{-\s|\{\{)(.*?)(?:\s-\}\}\s*|\}\})/gs;
/** Stands in for the master's address until a pod is built, so that no job's name is ever read as YAML. */
const MASTER = 'muster-master-address-placeholder';
/** Fields of a container that must be strings, but are often given a bare number such as `{{.MaxTries}}`. */
const TEXT_FIELDS = new Set(['command', 'args', 'value']);

/**
 * Reads an administrator's replacement for the init container: a YAML list of containers with Go-style placeholders.
 * Throws `InitTemplateError`, so that a mistake stops the operator at start and does not break every job.
 */
export function parseInitTemplate(
  text: string,
  settings: Pick<Settings, 'pytorchInitImage' | 'pytorchInitMaxTries'>,
): (masterAddress: string) => Container[] {
  const values = new Map([
    ['.MasterAddr', MASTER],
    ['.InitContainerImage', settings.pytorchInitImage],
    ['.MaxTries', String(settings.pytorchInitMaxTries)],
  ]);
  const filled = text.replace(ACTION, (action: string, field: string) => {
    const value = values.get(field.trim());
    if (value !== undefined) return value;
    const known = [...values.keys()].map((key) => `{{${key}}}`).join(', ');
    throw new InitTemplateError(`${JSON.stringify(action.trim())} is not a placeholder; use ${known}`);
  });
  const json = JSON.stringify(containersIn(filled));
  return (masterAddress) =>
    JSON.parse(json.replaceAll(MASTER, () => JSON.stringify(masterAddress).slice(1, -1))) as Container[];
}

function containersIn(yaml: string): unknown[] {
  let list: unknown;
  try {
    // An empty file turns the init container off.
    list = parseContainers(yaml) ?? [];
  } catch (error) {
    throw new InitTemplateError(
      `it is not YAML: ${(error as Error).message.split('\n')[0]?.replace(/:$/, '')}`,
    );
  }
  if (!Array.isArray(list))
    throw new InitTemplateError('it must be a list of containers, each starting with "- name:"');
  list.forEach((container: Partial<Container> | null, position) => {
    const missing = (['name', 'image'] as const).find((field) => typeof container?.[field] !== 'string');
    if (missing) throw new InitTemplateError(`container ${position + 1} needs its ${missing}, as text`);
  });
  return list;
}

/** The API server refuses a pod with a number where a string belongs, so such values are kept as their source text. */
function parseContainers(yaml: string): unknown {
  const document = parseDocument(yaml, { merge: true, logLevel: 'error' });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(_, scalar, path) {
      const isText = TEXT_FIELDS.has(String(path.findLast(isPair)?.key));
      if (isText && scalar.value !== null) scalar.value = scalar.source;
    },
  });
  return document.toJS();
}
