import { Document, visit } from 'yaml';
import { fillTemplate, type Template } from '../jsonpath/template.ts';
import { escapeUnprintable } from './text.ts';

export type DataFormat = 'json' | 'yaml' | Template;

/** Serializes a value with every control character escaped, so that no data is lost and none can act on a terminal. */
export function formatData(value: unknown, format: DataFormat): string {
  if (typeof format === 'object') return fillTemplate(format, value);
  if (format === 'json') return `${escapeUnprintable(JSON.stringify(value, undefined, 2))}\n`;
  // kubectl reads YAML 1.1, in which more bare words are booleans.
  const document = new Document(value, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // In YAML, only a double-quoted string can hold escapes.
      if (typeof node.value === 'string' && escapeUnprintable(node.value) !== node.value) {
        node.type = 'QUOTE_DOUBLE';
      }
    },
  });
  return escapeUnprintable(document.toString({ lineWidth: 0 }));
}
