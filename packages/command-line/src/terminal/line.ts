import { printable } from './text.ts';

const SGR = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 } as const;
export type Style = keyof typeof SGR;

/**
 * A style is kept apart from its text, so that escape sequences can be removed from all text just before it is
 * printed.
 */
export type Span = string | { readonly text: string; readonly style: Style | undefined };
export type Line = Span | readonly Span[];

export const styled = (style: Style | undefined, text: string): Span => ({ text, style });
export const textOf = (span: Span): string => (typeof span === 'string' ? span : span.text);
export const spansOf = (line: Line): readonly Span[] => [line].flat();

export function renderLine(line: Line, inColour = false): string {
  return spansOf(line)
    .map((span) => {
      const text = printable(textOf(span));
      const style = inColour && typeof span !== 'string' && span.style;
      return style ? `\x1b[${SGR[style]}m${text}\x1b[0m` : text;
    })
    .join('');
}
